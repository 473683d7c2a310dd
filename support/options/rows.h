/* Every option, as ROW(name, kind, collectors that use it, meaning, other members of option_row...).
 * A new option needs a row and a field in `options`; `make docs` then adds it to docs/options.md. */
/* clang-format off */

ROW(UseG1GC, SWITCH, BY_ALL, "Parallel copying; concurrent mark and sweep, and mixed pauses",
    .selects = BY_G1, .usual = "on", .heading = "Collector")
ROW(UseConcMarkSweepGC, SWITCH, BY_ALL, "Parallel copying; concurrent mark and sweep",
    .selects = BY_CMS)
ROW(UseParallelGC, SWITCH, BY_ALL, "Parallel copying, sized for throughput; parallel compaction",
    .selects = BY_PARALLEL)
ROW(UseParallelOldGC, SWITCH, BY_ALL, "The same. Switching it off leaves the compaction to one worker",
    .selects = BY_PARALLEL, FIELD(use_parallel_old), .usual = "on under Parallel")
ROW(UseParNewGC, SWITCH, BY_ALL,
    "Parallel copying; compaction by one worker. Under CMS, switching it off leaves the copying to one worker",
    .selects = BY_PARNEW, FIELD(use_parnew), .usual = "on under CMS")
ROW(UseSerialGC, SWITCH, BY_ALL, "Copying and compaction by the thread that needs the pause",
    .selects = BY_SERIAL)

ROW(MaxHeapSize, SIZE, BY_ALL, "The heap's limit, rounded up to whole regions",
    FIELD(max_heap_bytes), RANGE(2 * MIB, TIB), .short_name = "-Xmx", .usual = "from `MaxRAMPercentage`",
    .heading = "Heap")
ROW(InitialHeapSize, SIZE, BY_ALL, "The heap's first and smallest size. It raises a default `-Xmx`",
    FIELD(initial_heap_bytes), RANGE(256 * KIB, TIB), .short_name = "-Xms", .automatic = "0",
    .usual = "from `InitialRAMPercentage`")
ROW(SoftMaxHeapSize, SIZE, BY_ALL,
    "The heap grows past this only if it must, or to 1.5 times the live data, and shrinks back. At least `-Xms`",
    FIELD(soft_max_heap_bytes), RANGE(2 * MIB, TIB), .automatic = "0", .usual = "`-Xmx`")
ROW(MaxRAMPercentage, SHARE, BY_ALL, "The limit as a share of memory, or of the container's. `-Xmx` overrides it",
    FIELD(max_ram_percent), RANGE(0, 100 * OPTION_ONE), .preset = 25 * OPTION_ONE,
    .usual = "25, but at least the smaller of 126m and half of memory")
ROW(InitialRAMPercentage, SHARE, BY_ALL, "The first size as a share of memory, within the limit. `-Xms` overrides it",
    FIELD(initial_ram_percent), RANGE(0, 100 * OPTION_ONE), .preset = 100 * OPTION_ONE / 64)
ROW(MaxRAM, SIZE, BY_ALL, "The memory that those shares are of",
    FIELD(memory_bytes), RANGE(2 * MIB, 1024 * TIB), .usual = "the machine's, or the container's limit")
ROW(UseContainerSupport, SWITCH, BY_ALL, "Heed the control groups' limits on memory and processors",
    FIELD(use_container_support), .preset = true)
ROW(G1HeapRegionSize, SIZE, BY_ALL, "A power of two. The heap needs at least 8 regions",
    FIELD(region_bytes), RANGE(256 * KIB, 32 * MIB), .automatic = "0",
    .usual = "the smallest that gives at most 65536 regions")
ROW(G1ReservePercent, PERCENT, BY_ALL, "Only warns",
    RANGE(0, 50), .needless = "lull sizes its own reserves, for survivors and for mixed pauses")
ROW(MaxPermSize, SIZE, BY_ALL, "The limit for permanent objects",
    FIELD(max_permanent_bytes), RANGE(4 * KIB, TIB), .preset = TIB, .usual = "`-Xmx`")
ROW(MaxDirectMemorySize, SIZE, BY_ALL, "The limit for direct buffers",
    FIELD(max_direct_bytes), RANGE(1, 64 * TIB), .automatic = "0", .usual = "`-Xmx`")
ROW(AlwaysPreTouch, SWITCH, BY_ALL, "Touch the heap's pages when it grows",
    FIELD(always_pretouch))
ROW(UseTransparentHugePages, SWITCH, BY_ALL, "Ask the kernel for huge pages for the heap",
    FIELD(transparent_huge_pages), .preset = true)
ROW(UsePageTracking, SWITCH, BY_G1 | BY_CMS,
    "Ask the kernel which pages of plain memory have been written. Without that, a remark pause rescans them all",
    FIELD(use_page_tracking), .preset = true)
ROW(PrivateStacks, SWITCH, BY_ALL,
    "Promise that no thread writes an object's address into a blocked thread's stack. Pauses then skip idle threads",
    FIELD(private_stacks))
ROW(UseNUMA, SWITCH, BY_ALL, "Give each node a part of the heap",
    FIELD(use_numa), .usual = "on with more than one node")

ROW(NewSize, SIZE, BY_ALL,
    "The young generation's floor, lowered with a warning if it fills the heap. `-Xmn` sets both this and the cap, and "
    "so overrides `NewRatio` and the pause target",
    FIELD(min_young_bytes), RANGE(64 * KIB, TIB), .usual = "none", .heading = "Generations")
ROW(MaxNewSize, SIZE, BY_ALL, "Its cap",
    FIELD(max_young_bytes), RANGE(64 * KIB, TIB), .usual = "none")
ROW(NewRatio, COUNT, BY_ALL, "The old generation's size divided by the young one's",
    FIELD(new_ratio), RANGE(1, INT32_MAX), .preset = 2)
ROW(SurvivorRatio, COUNT, BY_ALL, "Eden's size divided by one survivor space's",
    FIELD(survivor_ratio), RANGE(1, INT32_MAX), .preset = 8)
ROW(TargetSurvivorRatio, PERCENT, BY_ALL, "The percentage of a survivor space above which the tenuring threshold drops",
    FIELD(target_survivor_percent), RANGE(0, 100), .preset = 50)
ROW(MaxTenuringThreshold, COUNT, BY_ALL, "The most young pauses that an object survives before promotion",
    FIELD(max_tenuring_threshold), RANGE(0, 16), .preset = 15, .usual = "15; CMS 6")
ROW(PretenureSizeThreshold, SIZE, BY_ALL, "Larger objects are born old; 0 is off",
    FIELD(pretenure_bytes), RANGE(0, TIB))
ROW(HandlePromotionFailure, SWITCH, BY_ALL ^ BY_G1,
    "Try a young pause if the old generation has room for the average promotion",
    FIELD(handle_promotion_failure), .preset = true)

ROW(MaxGCPauseMillis, MILLIS, BY_G1 | BY_CMS | BY_PARALLEL, "The pause target: a goal, not a guarantee",
    FIELD(max_pause_millis), RANGE(OPTION_ONE / 1000, ONE_HOUR), .changeable = true, .usual = "10; Parallel none",
    .heading = "Goals and triggers")
ROW(GCPauseIntervalMillis, MILLIS, BY_G1,
    "Pauses should total at most the target in any interval of this length. It must exceed `MaxGCPauseMillis`, which "
    "`lull_init` then requires",
    FIELD(pause_interval_millis), RANGE(OPTION_ONE / 1000, ONE_HOUR), .changeable = true, .automatic = "0",
    .usual = "none")
ROW(GCTimeRatio, COUNT, BY_G1 | BY_PARALLEL,
    "Aim to spend at most 1/(1+N) of the time in pauses, as far as the pause target allows",
    FIELD(gc_time_ratio), RANGE(0, UINT32_MAX), .preset = 99, .usual = "G1 12; Parallel 99")
ROW(UseAdaptiveSizePolicy, SWITCH, BY_PARALLEL, "Resize the generations toward these goals",
    FIELD(adaptive_size_policy), .usual = "on")
ROW(UseGCOverheadLimit, SWITCH, BY_PARALLEL | BY_CMS,
    "Fail an allocation when full pauses take nearly all the time and free almost nothing",
    FIELD(overhead_limit), .usual = "on")
ROW(InitiatingHeapOccupancyPercent, PERCENT, BY_G1,
    "Marking starts at the latest when the old generation has this share of the heap",
    FIELD(initiating_heap_percent), RANGE(0, 100), .preset = 45,
    .usual = "45 for the first cycle; then only the pacer decides")
ROW(CMSInitiatingOccupancyFraction, PERCENT, BY_CMS, "The old generation's occupancy that starts a cycle",
    FIELD(cms_initiating_percent), RANGE(0, 100), .preset = 92, .automatic = "-1")
ROW(UseCMSInitiatingOccupancyOnly, SWITCH, BY_CMS, "Start a cycle only at that occupancy",
    FIELD(cms_occupancy_only))
ROW(UseCMSCompactAtFullCollection, SWITCH, BY_CMS, "A full pause compacts",
    FIELD(cms_compact_at_full), .preset = true)
ROW(CMSFullGCsBeforeCompaction, COUNT, BY_CMS, "Full pauses that only sweep before one compacts",
    FIELD(cms_full_pauses_before_compaction), RANGE(0, UINT32_MAX))
ROW(G1PeriodicGCInterval, MILLIS, BY_ALL, "Collect after this many milliseconds without a collection; 0 is never",
    FIELD(periodic_interval_millis), RANGE(0, ONE_HOUR * 24 * 365), .usual = "when a quiet process may hold garbage")
ROW(DisableExplicitGC, SWITCH, BY_ALL, "`lull_collect` does nothing",
    FIELD(disable_explicit_gc))
ROW(ExplicitGCInvokesConcurrent, SWITCH, BY_G1 | BY_CMS, "`lull_collect` runs a concurrent cycle",
    FIELD(explicit_gc_concurrent))

ROW(ParallelGCThreads, COUNT, BY_ALL ^ BY_SERIAL, "Workers in a pause (P)",
    FIELD(parallel_threads), RANGE(1, 256), .usual = "one for each of the first 8 processors, and 5/8 for each other",
    .heading = "Threads")
ROW(ActiveProcessorCount, COUNT, BY_ALL, "The processors that lull plans for",
    FIELD(processors), RANGE(1, 4096), .automatic = "-1", .usual = "the affinity mask's, or the container's quota")
ROW(ConcGCThreads, COUNT, BY_G1 | BY_CMS, "Threads that mark concurrently",
    FIELD(concurrent_threads), RANGE(1, 256), .usual = "G1 (P+2)/4, at least 1; CMS (P+3)/4")
ROW(StackSize, SIZE, BY_ALL, "The stack of a thread that `lull_thread_create` starts without attributes",
    FIELD(stack_bytes), RANGE(136 * KIB, 1024 * MIB), .preset = MIB, .short_name = "-Xss")
ROW(StopSignal, SIGNAL, BY_ALL, "Stops a thread that is not allocating, waiting in libc or in a blocking call",
    FIELD(stop_signal), .usual = "`SIGRTMIN+6`")

ROW(ExitOnOutOfMemoryError, SWITCH, BY_ALL, "End the process with status 3 when an allocation fails",
    FIELD(exit_on_out_of_memory), .heading = "Out of memory")
ROW(CrashOnOutOfMemoryError, SWITCH, BY_ALL, "Abort when an allocation fails",
    FIELD(crash_on_out_of_memory))
ROW(HeapDumpOnOutOfMemoryError, SWITCH, BY_ALL,
    "Write a [heap dump](leaks.md#the-heap-dump) when the first allocation fails",
    FIELD(dump_on_out_of_memory))
ROW(HeapDumpPath, PATH, BY_ALL, "The dump's file or folder, in which `%p` and `%t` are replaced as for the log",
    .usual = "the working directory")

ROW(DisableAttachMechanism, SWITCH, BY_ALL, "Take no commands from [`lull-cmd`](cmd.md)",
    FIELD(disable_attach), .heading = "Diagnosing")
ROW(HeapSampling, SWITCH, BY_ALL, "Sample allocations and handles for the [heap profile](leaks.md#the-heap-profile)",
    FIELD(heap_sampling), .preset = true)
ROW(HeapSamplingInterval, SIZE, BY_ALL,
    "The mean number of bytes between a thread's samples. A handle counts as 8k",
    FIELD(heap_sampling_interval), RANGE(4 * KIB, 4096 * MIB), .automatic = "0",
    .usual = "512k, and longer wherever that would cost too much")

ROW(VerifyAll, SWITCH, BY_ALL, "Turn on every switch below that is not given",
    .heading = "Finding mistakes")
ROW(VerifyBeforeGC, SWITCH, BY_ALL, "Check the whole heap before each collection",
    FIELD(verify_before))
ROW(VerifyDuringGC, SWITCH, BY_ALL, "Check it at the end of marking",
    FIELD(verify_during))
ROW(VerifyAfterGC, SWITCH, BY_ALL, "Check it after each collection",
    FIELD(verify_after))
ROW(VerifyEscapes, SWITCH, BY_ALL, "Warn of raw pointers to objects that have moved or died",
    FIELD(verify_escapes), .usual = "on with `VerifyBeforeGC` or `VerifyAfterGC`")
ROW(VerifyStores, SWITCH, BY_ALL, "Warn of references that were written without the barrier, in young objects too",
    FIELD(verify_stores), .usual = "on with `StressGC` and one of those two")
ROW(StressGC, SWITCH, BY_ALL, "Collect very often, move all that can move, and poison what it vacates",
    FIELD(stress))
ROW(StressGCInterval, COUNT, BY_ALL, "Collect after this many allocations of typed objects. It turns on `StressGC`",
    FIELD(stress_interval), RANGE(1, INT32_MAX), .automatic = "0", .usual = "1 at first, growing to 48k of objects")

ROW(PrintFlagsFinal, SWITCH, BY_ALL, "Print each option's value and its origin on standard output",
    .heading = "Reading options")
ROW(IgnoreUnrecognizedVMOptions, SWITCH, BY_ALL, "Skip unknown options, wherever this stands",
    .changeable = true)
ROW(VMOptionsFile, PATH, BY_ALL, "Read options from this [file](#files)",
    .changeable = true)
ROW(Flags, PATH, BY_ALL, "Read options without their `-XX:` from this [file](#files)",
    .changeable = true)

ROW(PrintGC, SWITCH, BY_ALL, "Deprecated",
    .replacement = "-Xlog:gc", .heading = "Older log flags")
ROW(PrintGCDetails, SWITCH, BY_ALL, "Deprecated",
    .replacement = "-Xlog:gc*")
ROW(PrintTenuringDistribution, SWITCH, BY_ALL, "Deprecated",
    .replacement = "-Xlog:gc+age=trace")
ROW(PrintGCApplicationStoppedTime, SWITCH, BY_ALL, "Deprecated",
    .replacement = "-Xlog:safepoint")
ROW(PrintGCTimeStamps, SWITCH, BY_ALL, "Deprecated",
    .replacement = "-Xlog:gc::uptime")
ROW(PrintGCDateStamps, SWITCH, BY_ALL, "Deprecated",
    .replacement = "-Xlog:gc::time")
ROW(UseGCLogFileRotation, SWITCH, BY_ALL, "Deprecated",
    .preset = true, .replacement = "-Xlog:gc:gc.log::filecount=5,filesize=20m")
ROW(NumberOfGCLogFiles, COUNT, BY_ALL, "Deprecated",
    RANGE(0, LOG_MOST_FILES), .preset = LOG_USUAL_FILES, .replacement = "-Xlog:gc:gc.log::filecount=5")
ROW(GCLogFileSize, SIZE, BY_ALL, "Deprecated",
    RANGE(0, TIB), .preset = LOG_USUAL_FILE_BYTES, .replacement = "-Xlog:gc:gc.log::filesize=20m")
