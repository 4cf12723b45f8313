// Contends for a Mutex and an RwLock, beside a thread that idles on a Condvar.
use std::sync::{Condvar, Mutex, RwLock};
use std::thread::{scope, sleep};
use std::time::Duration;

static ACCOUNTS: Mutex<u64> = Mutex::new(0);
static TABLE: RwLock<u64> = RwLock::new(0);

#[inline(never)]
fn update_accounts() {
    let mut total = ACCOUNTS.lock().unwrap();
    sleep(Duration::from_millis(5));
    *total += 1;
    drop(total);
    sleep(Duration::ZERO); // Keeps this frame on the stack while the lock is released.
}

#[inline(never)]
fn update_table() {
    let mut total = TABLE.write().unwrap();
    sleep(Duration::from_millis(5));
    *total += 1;
    drop(total);
    sleep(Duration::ZERO); // Keeps this frame on the stack while the lock is released.
}

#[inline(never)]
fn idle() {
    let (lock, work) = (Mutex::new(()), Condvar::new());
    work.notify_one();
    work.notify_one(); // It now sleeps on the value that a contended mutex does.
    drop(work.wait_timeout(lock.lock().unwrap(), Duration::from_millis(10)));
}

fn main() {
    let steps: [fn(); 5] = [update_accounts, update_accounts, update_table, update_table, idle];
    scope(|threads| {
        for step in steps {
            threads.spawn(move || {
                for _ in 0..60 {
                    step();
                    sleep(Duration::from_millis(1));
                }
            });
        }
    });
}
