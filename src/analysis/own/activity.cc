#include "analysis/own/activity.h"

#include "analysis/own/provenance.h"

namespace pilotlight {

Activity ActivityOf(std::string_view function, std::string_view file) {
  static const Pattern collection = FixedPattern(
      R"(^(\[garbage collection\]|\(garbage collector\))"
      // Go
      R"(|runtime\.(gc(BgMarkWorker|AssistAlloc|Start|Mark|Drain)|bg(sweep|scavenge)|GC$|sweepone)"
      R"(|deductSweepCredit|wbBufFlush|\(\*(sweepLocked\)\.sweep|mheap\)\.reclaim)))"
      // HotSpot
      R"(|(ConcurrentGCThread|GangWorker|WorkerThread|GCTaskThread)::run|\w+Heap::(do_)?collect)"
      R"(|VM_(G1|GenCollect|Parallel|Serial|CMS|[XZ][A-Z]|Shenandoah|GC_|CollectFor))"
      // V8
      R"(|v8::internal::(Heap::(Collect\w*Garbage|PerformGarbageCollection|FinalizeIncremental))"
      R"(|Scavenger|(Concurrent|Incremental)Marking(Job)?::(Job|Run|Step|Advance|Task))"
      R"(|(Minor)?Mark(Compact|Sweep)Collector::|(ArrayBuffer)?Sweeper::|YoungGenerationMarking)"
      R"(|PageEvacuationJob|PointersUpdatingJob|MemoryAllocator::Unmapper))"
      // CPython, Ruby, PHP and .NET
      R"(|gc_collect(_\w+)?($|\.)|_?PyGC_Collect|collect_with_callback)"
      R"(|gc_(start|marks\w*|sweep\w*)$|zend_gc_collect_cycles)"
      R"(|(WKS|SVR)::gc_heap::(garbage_collect|b?gc_thread_function)))");
  static const Pattern compilation = FixedPattern(
      R"(^(CompileBroker::|v8::internal::(OptimizingCompile|Compiler::|compiler::|maglev::)"
      R"(|baseline::\w*Compiler|wasm::.*Compil)|CILJit::compileMethod|rb_yjit_|zend_jit_(trace_)?compile))");
  static const Pattern loading = FixedPattern(
      R"(^(_dl_(start|open|init|sysdep_start)|dl_main|call_init|_*libc_csu_init|do_execve)"
      R"(|runtime\.(doInit|schedinit))"
      R"(|Py_Initialize|PyImport_ImportModuleLevelObject)|\b_find_and_load\b)"
      R"(|^(JNI_CreateJavaVM|InstanceKlass::(link_class|initialize)_impl|SystemDictionary::(resolve|load))"
      R"(|java.lang.(ClassLoader.(load|define)Class|invoke.MethodHandleNatives.link))"
      R"(|com.sun.tools.javac.(api|main)|org.springframework.*(refreshContext|Context.refresh$)))"
      R"(|^node::(InitializeOncePerProcess|CreateEnvironment|NewIsolate|NodeMainInstance::NodeMain))");
  // Node runs the main script from its loader too, but not from these.
  static const Pattern requiring =
      FixedPattern(R"(\b(require|wrapSafe|compileSourceTextModule|\w*[rR]esolve\w*)\b)");
  if (collection.MatchesPart(function)) return Activity::kCollection;
  if (compilation.MatchesPart(function)) return Activity::kCompilation;
  const bool in_node = file.starts_with("node:internal/");
  const bool is_loading =
      loading.MatchesPart(function) || (in_node && file.contains("/bootstrap/")) ||
      (in_node && file.contains("/modules/") && requiring.MatchesPart(function));
  return is_loading ? Activity::kLoading : Activity::kNone;
}

}  // namespace pilotlight
