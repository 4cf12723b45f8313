#include "capture/batch/waits/frame_rules.h"

#include <algorithm>
#include <array>

namespace pilotlight {
namespace {

using enum WaitMeaning;
constexpr bool kDirect = true;

constexpr auto kRules = std::to_array<FrameRule>({
    // Python's standard library.
    {"/futures/thread.py:_worker", kRest, kDirect},
    {"/futures/thread.py:run", kJob},
    {"/futures/process.py:_process_worker", kRest, kDirect},
    {"/futures/process.py:wait_result_broken_or_wakeup", kRest},
    {"/futures/_base.py:result", kWork},
    {"/futures/_base.py:exception", kWork},
    {"/futures/_base.py:wait", kWork},
    {"/futures/_base.py:as_completed", kWork},
    {"/multiprocessing/pool.py:worker", kRest, kDirect},
    {"*/multiprocessing/pool.py:_handle_", kRest, kDirect},
    {"/multiprocessing/pool.py:_wait_for_updates", kRest},
    {"/multiprocessing/pool.py:wait", kWork},
    {"/multiprocessing/resource_tracker.py:main", kRest, kDirect},
    {"/multiprocessing/process.py:join", kJoin},
    {"/threading.py:join", kJoin},
    {"/threading.py:_shutdown", kRest},
    {"/threading.py:acquire", kWork},
    {"/queue.py:get", kQueue},
    {"/queue.py:put", kWork},
    {"/asyncio/base_events.py:_run_once", kRest, kDirect},
    {"/asyncio/events.py:_run", kWork},
    {"/asyncio/unix_events.py:_do_waitpid", kRest},
    {"/socketserver.py:serve_forever", kRest, kDirect},
    {"/http/server.py:handle_one_request", kRest, kDirect},
    // Python's servers and pools.
    {"/gunicorn/arbiter.py:sleep", kRest},
    {"/gunicorn/arbiter.py:wait_for_signals", kRest},
    {"/gunicorn/workers/sync.py:wait", kRest},
    {"/uvicorn/supervisors/multiprocess.py:run", kRest, kDirect},
    {"/uvicorn/supervisors/multiprocess.py:pong", kRest},
    {"/uvicorn/supervisors/basereload.py:pause", kRest},
    {"/waitress/task.py:handler_thread", kRest, kDirect},
    {"/anyio/_backends/_asyncio.py:run", kRest, kDirect},
    {".py:handle_request", kWork},
    {".py:wsgi_app", kWork},
    {".py:get_response", kWork},
    {"/sqlalchemy/pool/impl.py:_do_get", kWork},

    // Java's standard library.
    {"ThreadPoolExecutor.getTask", kRest},
    {"ThreadPoolExecutor.runWorker", kJob},
    {"ForkJoinPool.awaitWork", kRest},
    {"ForkJoinPool.runWorker", kRest, kDirect},
    {"java.util.concurrent.DelayScheduler.loop", kRest, kDirect},
    {"java.util.TimerThread.mainLoop", kRest, kDirect},
    {"java.lang.ref.Reference.waitForReferencePendingList", kRest},
    {"java.lang.ref.ReferenceQueue.remove", kRest},
    {"java.lang.VirtualThread.unblockVirtualThreads", kRest},
    {"java.lang.ProcessHandleImpl.waitForProcessExit0", kRest},
    {"sun.net.www.http.KeepAliveCache.run", kRest},
    {"*java.lang.Thread.sleep", kSleep},
    {"java.lang.Thread.join", kJoin},
    {"java.util.concurrent.ThreadPoolExecutor.awaitTermination", kJoin},
    {"java.util.concurrent.FutureTask.get", kWork},
    {"java.util.concurrent.CompletableFuture.get", kWork},
    {"java.util.concurrent.CompletableFuture.join", kWork},
    {"java.util.concurrent.ForkJoinTask.get", kWork},
    {"java.util.concurrent.ForkJoinTask.join", kWork},
    {"*java.util.concurrent.Semaphore.", kWork},
    {"Queue.take", kQueue},
    {"Queue.poll", kQueue},
    {"Queue.put", kWork},
    // Java's servers and pools.
    {"QueuedThreadPool$Runner.idleJobPoll", kRest},
    {"ReservedThread.reservedWait", kRest},
    {"ReservedThread.waitForTask", kRest},
    {"EnhancedQueueExecutor$PoolThreadNode.park", kRest},
    {"EventExecutor.takeTask", kRest},
    {"HashedWheelTimer$Worker.waitForNextTick", kRest},
    {"CoroutineScheduler$Worker.park", kRest},
    {"TaskRunner.awaitTaskToRun", kRest},
    {"WaitStrategy.waitFor", kRest},
    {"catalina.core.StandardServer.await", kRest},
    {"HttpServlet.service", kWork},
    {"httpserver.Filter$Chain.doFilter", kWork},

    // Go's scheduler. Its goroutines are reported apart.
    {"runtime.sysmon", kRest},
    {"runtime.schedule", kRest},
    {"runtime.findRunnable", kRest},
    {"runtime.findrunnable", kRest},
    {"runtime.stopm", kRest},
    {"runtime.stoplockedm", kRest},
    {"runtime.notesleep", kRest},
    {"runtime.notetsleepg", kRest},
    {"runtime.templateThread", kRest},

    // Node.
    {"*node::SyncProcessRunner::", kWork},
    {"*PlatformWorkerThread", kRest, kDirect},
    {"*>::BlockingPop", kRest},
    {"atomicsWaitLoop", kRest, kDirect},

    // Ruby and its servers.
    {"Kernel#sleep", kSleep},
    {"Thread#join", kJoin},
    {"Thread#value", kWork},
    {"Queue#pop", kQueue},
    {"Mutex#lock", kLock, kDirect, "Ruby Mutex"},
    {"Mutex#synchronize", kLock, kDirect, "Ruby Mutex"},
    {"Monitor#synchronize", kLock, kDirect, "Ruby Monitor"},
    {"*in Puma::ThreadPool#spawn_thread", kRest, kDirect},
    {"Puma::ThreadPool::Automaton#start!", kRest, kDirect},
    {"Puma::Server#handle_servers", kRest},
    {"Puma::Reactor#select_loop", kRest, kDirect},
    {"Puma::Cluster#run", kRest, kDirect},
    {"in Puma::Cluster::Worker#run", kRest, kDirect},
    {"Puma::Client#reset", kRest},  // For the next request on a connection.
    {"Puma::Request#handle_request", kWork},

    // .NET and its servers.
    {"*System.Threading.Thread.Sleep", kSleep},
    {"System.Threading.Thread.Join", kJoin},
    {"*System.Threading.Monitor.Enter", kLock, false, ".NET monitor"},
    {"*System.Threading.Monitor.ReliableEnter", kLock, false, ".NET monitor"},
    {"*System.Threading.Lock.", kLock, false, ".NET Lock"},
    {"*System.Threading.SemaphoreSlim.Wait", kWork},
    {"System.Threading.ThreadPoolWorkQueue.Dispatch", kJob},
    {"*System.Threading.LowLevelLifoSemaphore.Wait", kRest},
    {"PortableThreadPool.WorkerThread.WorkerThreadStart", kRest, kDirect},
    {"GateThread.GateThreadStart", kRest},
    {"System.Threading.TimerQueue.TimerThread", kRest},
    {"System.Net.Sockets.SocketAsyncEngine.EventLoop", kRest},
    {"*Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.Run", kRest},
    {"Microsoft.AspNetCore.Builder.WebApplication.Run", kRest},
    {"ConsoleLoggerProcessor.ProcessLogQueue", kRest},
    {"Infrastructure.Heartbeat.TimerLoop", kRest},

    // PostgreSQL, which waits for everything in epoll.
    {"XactLockTableWait", kLock, false, "PostgreSQL row lock"},
    {"MultiXactIdWait", kLock, false, "PostgreSQL row lock"},
    {"LockTuple", kLock, false, "PostgreSQL row lock"},
    {"LockRelationOid", kLock, false, "PostgreSQL table lock"},
    {"*pg_advisory_", kLock, false, "PostgreSQL advisory lock"},
    {"ProcSleep", kLock, false, "PostgreSQL lock"},
    {"*LWLockAcquire", kLock, false, "PostgreSQL lightweight lock"},
    {"pg_sleep", kSleep},
    {"secure_write", kClient},
    {"SyncRepWaitForLSN", kWork},
    {"PortalRun", kWork},
    {"CheckpointWriteDelay", kRest},

    // C, C++ and Rust.
    {"*__future_base::_State_baseV2::wait", kWork},
    {"*__atomic_futex_unsigned_base::_M_futex_wait", kWork},
    {"*__assoc_sub_state::", kWork},
    {"*tokio::runtime::scheduler::multi_thread::worker::Context::park", kRest},
    {"tokio::runtime::blocking::pool::Inner::run", kRest, kDirect},
    {"*rayon_core::sleep::Sleep::sleep", kRest},
    {"*background_thread_entry", kRest},
    {"g_main_context_iterate", kRest, kDirect},
    {"g_main_loop_run", kRest, kDirect},
    {"g_async_queue_pop_intern_unlocked", kQueue},
    {"*WaitForWork", kRest, kDirect},
    {"wait_for_work", kRest, kDirect},
});

constexpr auto kPlumbingBinaries = std::to_array<std::string_view>(
    {"libc.so", "libc-2", "libpthread", "ld-musl", "libstdc++", "libc++", "libuv.", "libjli."});

constexpr auto kPlumbingNameStarts = std::to_array<std::string_view>({
    "__",
    "_start",
    "start_thread",
    "clone",
    "syscall",
    "futex_",
    "pthread_",
    "sem_",
    "execute_native_thread_routine",
    "std::",
    "void std::",
    "<std::",
    "core::",
    "<core::",
    "<alloc::",
    "parking_lot",
    "uv_cond_",
    "uv_sem_",
    "java.lang.Object.wait",
    "java.lang.Thread.",
    "java.lang.invoke.",
    "java.util.concurrent.locks.",
    "java.util.concurrent.CountDownLatch.",
    "java.util.concurrent.ForkJoinPool.managedBlock",
    "java.util.concurrent.ForkJoinPool.unmanagedBlock",
    "java.util.concurrent.ArrayBlockingQueue.",
    "java.util.concurrent.DelayQueue.",
    "java.util.concurrent.Linked",
    "java.util.concurrent.PriorityBlockingQueue.",
    "java.util.concurrent.SynchronousQueue",
    "jdk.internal.misc.",
    "sun.misc.Unsafe.",
});

constexpr auto kPlumbingFileParts = std::to_array<std::string_view>({
    "/include/c++/",
    "/rustc/",
    "/threading.py",
    "/queue.py",
    "/selectors.py",
    "/socket.py",
    "/ssl.py",
    "/multiprocessing/connection.py",
    "/multiprocessing/popen_",
    "/multiprocessing/process.py",
    "/multiprocessing/queues.py",
    "/multiprocessing/synchronize.py",
    "<frozen runpy>",
});

}  // namespace

const FrameRule* RuleFor(std::string_view name) {
  const auto* rule = std::ranges::find_if(
      kRules,
      [name](std::string_view pattern) {
        return pattern.front() == '*' ? name.contains(pattern.substr(1)) : name.ends_with(pattern);
      },
      &FrameRule::pattern);
  return rule == kRules.end() ? nullptr : rule;
}

bool IsPlumbing(std::string_view name, std::string_view file, std::string_view binary) {
  using std::ranges::any_of;
  return any_of(kPlumbingBinaries, [&](auto start) { return binary.starts_with(start); }) ||
         any_of(kPlumbingNameStarts, [&](auto start) { return name.starts_with(start); }) ||
         any_of(kPlumbingFileParts, [&](auto part) { return file.contains(part); }) ||
         name.contains("$$Lambda");
}

}  // namespace pilotlight
