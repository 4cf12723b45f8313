// Makes one querier.v1 call with the Connect client and the message definitions that Grafana uses.
//
//	grafana URL proto|json|grpc METHOD < request.json > response.json
package main

import (
	"context"
	"io"
	"log"
	"net/http"
	"os"
	"reflect"

	"connectrpc.com/connect"
	"github.com/grafana/pyroscope/api/gen/proto/go/querier/v1/querierv1connect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func newClient(url, codec string) querierv1connect.QuerierServiceClient {
	var protocols http.Protocols
	protocols.SetHTTP1(codec != "grpc")
	protocols.SetUnencryptedHTTP2(codec == "grpc")
	options := []connect.ClientOption{connect.WithSendGzip()}
	switch codec {
	case "json":
		options = append(options, connect.WithProtoJSON())
	case "grpc":
		options = append(options, connect.WithGRPC())
	}
	client := &http.Client{Transport: &http.Transport{Protocols: &protocols}}
	return querierv1connect.NewQuerierServiceClient(client, url, options...)
}

func main() {
	method := reflect.ValueOf(newClient(os.Args[1], os.Args[2])).MethodByName(os.Args[3])
	request := reflect.New(method.Type().In(1).Elem())
	message := request.Elem().FieldByName("Msg")
	message.Set(reflect.New(message.Type().Elem()))
	input, err := io.ReadAll(os.Stdin)
	check(err)
	check(protojson.Unmarshal(input, message.Interface().(proto.Message)))

	results := method.Call([]reflect.Value{reflect.ValueOf(context.Background()), request})
	err, _ = results[1].Interface().(error)
	check(err)
	output, err := protojson.Marshal(results[0].Elem().FieldByName("Msg").Interface().(proto.Message))
	check(err)
	os.Stdout.Write(output)
}
