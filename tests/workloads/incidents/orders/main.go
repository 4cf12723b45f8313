// An order service on net/http.
package main

import (
	"bytes"
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	_ "net/http/pprof" // As most services do. Without it, the linker turns the heap profile off.
	"os"
	"path"
	"regexp"
	"runtime"
	"sort"
	"strconv"
	"sync"
	"time"
)

type Item struct {
	Name     string
	Category int
	Price    float64
}

type TaxRule struct {
	Category      int
	Minimum, Rate float64
}

type Inventory struct {
	mutex sync.Mutex
	stock map[int]int
}

type Archived struct {
	previous *Archived
	name     *string
}

var (
	backend    = os.Getenv("BACKEND_URL")
	exportRows = setting("EXPORT_ROWS", 128)
	taxRules   []TaxRule
	savedOrder []byte
	names      []string
	archive    []*Archived
	inventory  = Inventory{stock: map[int]int{}}
	thumbnails sync.Map
	sessions   sync.Map
	wanted     = regexp.MustCompile(`(?i)\b(item|part) \d*[37]\b.*(steel|wood)`)
)

func decodeOrder() (items []Item) {
	json.Unmarshal(savedOrder, &items)
	return items
}

func computeTax(items []Item) (tax float64) {
	for _, item := range items {
		for _, rule := range taxRules {
			if rule.Category == item.Category && item.Price >= rule.Minimum {
				tax += math.Round(item.Price*rule.Rate) / 100
			}
		}
	}
	return tax
}

func renderReceipt(items []Item, tax float64) int {
	var receipt bytes.Buffer
	for _, item := range items {
		fmt.Fprintf(&receipt, "%-40q %3d %10.2f %10.2f\n", item.Name, item.Category, item.Price, tax)
	}
	return receipt.Len()
}

func checkOut(int) any {
	items := decodeOrder()
	runtime.LockOSThread()
	start := cpuSeconds(threadClock)
	tax := computeTax(items)
	spent := cpuSeconds(threadClock) - start
	runtime.UnlockOSThread()
	count("pricing_seconds", spent)
	return renderReceipt(items, tax)
}

func searchOrders(int) any {
	var found []string
	for _, name := range names {
		if wanted.MatchString(name) {
			found = append(found, name)
		}
	}
	sort.Strings(found)
	return found[:10]
}

func hashPassword(n int) any {
	digest := sha512.Sum512([]byte(strconv.Itoa(n)))
	for round := 0; round < 8000; round++ {
		digest = sha512.Sum512(digest[:])
	}
	return digest[:8]
}

func thumbnail(n int) any {
	if _, found := thumbnails.Load(n % 400); !found {
		thumbnails.Store(n%400, bytes.Repeat([]byte{byte(n)}, 65536))
		count("cached_bytes", 65536)
	}
	return n
}

func exportOrders(int) any {
	rows := make([][]byte, exportRows)
	for order := range rows {
		rows[order] = bytes.Repeat([]byte("order,1\n"), 512)
	}
	count("churned_bytes", float64(len(rows)*4096))
	return len(rows)
}

func rememberSession(n int) any {
	history := make([][]byte, 32)
	for page := range history {
		history[page] = bytes.Repeat([]byte("/a/page\n"), 256)
	}
	sessions.Store(time.Now(), history)
	count("retained_bytes", 32*2048)
	return n
}

func awaitConfirmation(confirmed chan bool) {
	<-confirmed
}

func subscribe(n int) any {
	go awaitConfirmation(make(chan bool))
	return n
}

func (inventory *Inventory) reserveItem(n int) any {
	inventory.mutex.Lock()
	defer inventory.mutex.Unlock()
	inventory.stock[n%100]--
	return inventory.stock[n%100]
}

func (inventory *Inventory) syncWarehouse(int) any {
	inventory.mutex.Lock()
	defer inventory.mutex.Unlock()
	answer, err := http.Get(backend)
	if err != nil {
		log.Panic(err)
	}
	defer answer.Body.Close()
	return json.NewDecoder(answer.Body).Decode(&inventory.stock)
}

func checkAvailability(int) any {
	answer, err := http.Get(backend)
	if err != nil {
		log.Panic(err)
	}
	defer answer.Body.Close()
	size, _ := io.Copy(io.Discard, answer.Body)
	return size
}

func reconcileAccounts() {
	for range time.Tick(15 * time.Second) {
		for round := 0; round < 1000; round++ {
			sha512.Sum512(savedOrder)
		}
		count("jobs", 1)
	}
}

type route func(int) any

func (handle route) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	n, _ := strconv.Atoi(path.Base(request.URL.Path))
	json.NewEncoder(response).Encode(handle(n))
}

func loadData() {
	for n := 0; n < setting("RULES", 100)*10; n++ {
		taxRules = append(taxRules, TaxRule{n % 7, float64(5 + n%40), float64(1 + n%15)})
	}
	var items []Item
	for n := 0; n < 1000; n++ {
		names = append(names, fmt.Sprintf("Item %d, large, of stainless steel", n*7919%10007))
		items = append(items, Item{names[n], n % 7, float64(3 + n*37%200)})
	}
	savedOrder, _ = json.Marshal(items)
	for n := setting("ARCHIVED_ORDERS", 0); n > 0; n-- {
		archive = append(archive, &Archived{&Archived{}, &names[n%len(names)]})
	}
}

func main() {
	loadData()
	go reconcileAccounts()
	for pattern, handle := range map[string]route{
		"/cart/":        checkOut,
		"/search/":      searchOrders,
		"/signup/":      hashPassword,
		"/product/":     thumbnail,
		"/export":       exportOrders,
		"/login/":       rememberSession,
		"/subscribe/":   subscribe,
		"/reserve/":     inventory.reserveItem,
		"/restock":      inventory.syncWarehouse,
		"/availability": checkAvailability,
		"/metrics":      showMetrics,
	} {
		http.Handle(pattern, handle)
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
