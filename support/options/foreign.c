#include "support/options/foreign.h"

#include "support/options/text.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { JDK_VERSION = 17 };

/* Whole names, so that a misspelt option of lull's is never taken for one of these. */
static const char *const flags[] = {
    /* Unlocking, compilers and the runtime. */
    "UnlockExperimentalVMOptions",
    "UnlockDiagnosticVMOptions",
    "UnlockCommercialFeatures",
    "TieredCompilation",
    "TieredStopAtLevel",
    "CICompilerCount",
    "CompileCommand",
    "CompileCommandFile",
    "CompileThreshold",
    "MaxInlineLevel",
    "MaxInlineSize",
    "FreqInlineSize",
    "InlineSmallCode",
    "ReservedCodeCacheSize",
    "InitialCodeCacheSize",
    "UseCodeCacheFlushing",
    "DoEscapeAnalysis",
    "OptimizeStringConcat",
    "AggressiveOpts",
    "UseFastAccessorMethods",
    "UseAVX",
    "UseCountedLoopSafepoints",
    "DebugNonSafepoints",
    "PreserveFramePointer",
    "OmitStackTraceInFastThrow",
    "ShowCodeDetailsInExceptionMessages",
    "UseBiasedLocking",
    "UseThreadPriorities",
    "ThreadPriorityPolicy",
    "GuaranteedSafepointInterval",
    "RestrictContended",
    "EnableDynamicAgentLoading",
    /* Classes, strings and references. */
    "MetaspaceSize",
    "MaxMetaspaceSize",
    "MinMetaspaceFreeRatio",
    "MaxMetaspaceFreeRatio",
    "PermSize",
    "CompressedClassSpaceSize",
    "UseCompressedOops",
    "UseCompressedClassPointers",
    "UseCompactObjectHeaders",
    "ClassUnloading",
    "ClassUnloadingWithConcurrentMark",
    "SharedArchiveFile",
    "AutoCreateSharedArchive",
    "StringTableSize",
    "UseStringDeduplication",
    "ParallelRefProcEnabled",
    "SoftRefLRUPolicyMSPerMB",
    /* The JVM's diagnostics. */
    "PerfDisableSharedMem",
    "UsePerfData",
    "ErrorFile",
    "OnError",
    "OnOutOfMemoryError",
    "NativeMemoryTracking",
    "FlightRecorder",
    "FlightRecorderOptions",
    "StartFlightRecording",
    "PrintCommandLineFlags",
    "PrintHeapAtGC",
    "PrintPromotionFailure",
    "PrintFLSStatistics",
    "PrintGCCause",
    "PrintReferenceGC",
    "PrintAdaptiveSizePolicy",
    "PrintClassHistogram",
    "PrintSafepointStatistics",
    "PrintGCApplicationConcurrentTime",
    /* Tuning of what lull does in another way. */
    "UseTLAB",
    "ResizeTLAB",
    "TLABSize",
    "ResizePLAB",
    "UseCondCardMark",
    "ScavengeBeforeFullGC",
    "UseDynamicNumberOfGCThreads",
    "ParGCCardsPerStrideChunk",
    "InitialTenuringThreshold",
    "MinRAMPercentage",
    "MinHeapFreeRatio",
    "MaxHeapFreeRatio",
    "AdaptiveSizePolicyWeight",
    "UseLargePages",
    "LargePageSizeInBytes",
    "G1NewSizePercent",
    "G1MaxNewSizePercent",
    "G1RSetUpdatingPauseTimePercent",
    "G1ConcRefinementThreads",
    "G1HeapWastePercent",
    "G1MixedGCCountTarget",
    "G1MixedGCLiveThresholdPercent",
    "G1OldCSetRegionThresholdPercent",
    "G1UseAdaptiveIHOP",
    "G1UsePreventiveGC",
    "CMSParallelRemarkEnabled",
    "CMSParallelInitialMarkEnabled",
    "CMSEdenChunksRecordAlways",
    "CMSClassUnloadingEnabled",
    "CMSScavengeBeforeRemark",
    "CMSConcurrentMTEnabled",
    "CMSWaitDuration",
    "CMSMaxAbortablePrecleanTime",
};

bool option_is_foreign_flag(const char *name, size_t length)
{
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        if (strncmp(name, flags[i], length) == 0 && !flags[i][length])
            return true;
    return false;
}

/* The word is one of these, alone or before a colon or an equals sign. */
static const char *const plain_words[] = {"-server",
                                          "-client",
                                          "-d64",
                                          "-ea",
                                          "-da",
                                          "-esa",
                                          "-dsa",
                                          "-enableassertions",
                                          "-disableassertions",
                                          "-noverify",
                                          "-Xverify",
                                          "-Xshare",
                                          "-Xint",
                                          "-Xmixed",
                                          "-Xcomp",
                                          "-Xbatch",
                                          "-Xrs",
                                          "-Xdebug",
                                          "-Xnoclassgc",
                                          "-javaagent",
                                          "-agentlib",
                                          "-agentpath",
                                          "--illegal-access",
                                          "--enable-preview"};
/* These have an argument, there or in the next word. */
static const char *const words_with_argument[] = {
    "--add-exports", "--add-opens", "--add-modules", "--add-reads", "--enable-native-access", "-cp", "-classpath"};

/* What follows the name, or null if the word has another. */
static const char *after_name(const char *word, const char *name)
{
    return option_skip(&word, name) && strchr(":=", *word) ? word : NULL;
}

bool option_is_foreign_word(const char *word, bool *takes_next)
{
    *takes_next = false;
    for (size_t i = 0; i < sizeof plain_words / sizeof *plain_words; i++)
        if (after_name(word, plain_words[i]))
            return true;
    for (size_t i = 0; i < sizeof words_with_argument / sizeof *words_with_argument; i++) {
        const char *rest = after_name(word, words_with_argument[i]);
        if (rest) {
            *takes_next = !*rest;
            return true;
        }
    }
    return option_skip(&word, "-D") && *word;
}

bool option_skip_versions(const char **word)
{
    const char *text = *word;
    size_t first = strspn(text, DIGITS);
    const char *second = text + first + (text[first] == '-');
    size_t last = strspn(second, DIGITS);
    if (!first || first > 2 || last > 2 || second[last] != ':' || second[last + 1] != '-')
        return true;
    long lowest = strtol(text, NULL, 10);
    long highest = last ? strtol(second, NULL, 10) : text[first] == '-' ? JDK_VERSION : lowest;
    *word = second + last + 1;
    return lowest <= JDK_VERSION && JDK_VERSION <= highest;
}
