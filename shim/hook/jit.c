#include "shim/hook/jit.h"

#include "proto/ring/jit_request.h"
#include "shim/handler.h"
#include "shim/hook/jit_pipeline.h"
#include "shim/hook/report.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHARED_RUNTIME(name) ("_ZN6Halide8Internal16JITSharedRuntime" name)
#define STRING "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#define OLD_STRING "RKSs"
#define FIND_SYMBOL "_ZNK6Halide8Internal9JITModule19find_symbol_by_nameE"
#define FEATURE_FROM_NAME "_ZN6Halide6Target17feature_from_nameE"
#define LOWER "_ZN6Halide8Internal5lowerERKSt6vectorINS0_8FunctionESaIS2_EE"
#define FUNCTIONS "RKSt6vectorINS0_8FunctionESaIS2_EE"
#define DEEP_COPY "_ZN6Halide8Internal9deep_copyE" FUNCTIONS "RKSt3mapI"
#define MAKE_ARGUMENT(string) ("_ZN6Halide8ArgumentC1E" string "NS0_4KindERKNS_4TypeEiRKNS_17ArgumentEstimatesE")

static const char *const NAMES[HL_JIT_SYMBOL_COUNT] = {
    [HL_JIT_SET_DEFAULTS] = SHARED_RUNTIME("20set_default_handlersERKNS_11JITHandlersE"),
    [HL_JIT_POPULATE] = SHARED_RUNTIME("21populate_jit_handlersEPNS_14JITUserContextERKNS_11JITHandlersE"),
    [HL_JIT_ENVIRONMENT_TARGET] = "_ZN6Halide31get_jit_target_from_environmentEv",
    [HL_JIT_GET_RUNTIMES] = SHARED_RUNTIME("3getEPN4llvm6ModuleERKNS_6TargetEb"),
    [HL_JIT_FIND_SYMBOL] = (FIND_SYMBOL STRING),
    [HL_JIT_REFERENCES] = "_ZN6Halide8Internal9ref_countINS0_17JITModuleContentsEEERNS0_8RefCountEPKT_",
    [HL_JIT_DESTROY] = "_ZN6Halide8Internal7destroyINS0_17JITModuleContentsEEEvPKT_",
    [HL_JIT_HOST_TARGET] = "_ZN6Halide15get_host_targetEv",
    [HL_JIT_LOWER] = (LOWER STRING "RKNS_6TargetERKS1_INS_8ArgumentESaISI_EENS_11LinkageTypeERKS1_INS0_4StmtESaISO_EEb"
                                   "RKS1_IPNS0_9IRMutatorESaISU_EE"),
    [HL_JIT_FEATURE_FROM_NAME] = (FEATURE_FROM_NAME STRING),
    [HL_JIT_HAS_FEATURE] = "_ZNK6Halide6Target11has_featureENS0_7FeatureE",
    [HL_JIT_HAS_GPU] = "_ZNK6Halide6Target15has_gpu_featureEv",
    [HL_JIT_WITH_FEATURE] = "_ZNK6Halide6Target12with_featureENS0_7FeatureE",
    [HL_JIT_WITHOUT_FEATURE] = "_ZNK6Halide6Target15without_featureENS0_7FeatureE",
    [HL_JIT_INJECT_TRACING] =
        ("_ZN6Halide8Internal14inject_tracingENS0_4StmtE" STRING
         "bRKSt3mapIS7_NS0_8FunctionESt4lessIS7_ESaISt4pairIS8_SB_EEERKSt6vectorISB_SaISB_EERKNS_6TargetE"),
    [HL_JIT_PRINT_STMT] = "_ZN6Halide8InternallsERSoRKNS0_4StmtE",
    [HL_JIT_RUN] = "_ZN6Halide8Internal8JITCache13call_jit_codeEPKPKv",
    [HL_JIT_REPORT] = "_ZN6Halide8Internal8JITCache16finish_profilingEPNS_14JITUserContextE",
    [HL_JIT_MAKE_MODULE] = "_ZN6Halide8Internal9JITModuleC1ERKNS_6ModuleERKNS0_11LoweredFuncERKSt6vectorIS1_SaIS1_EE",
    [HL_JIT_PRINT_MODULE] = "_ZN6HalidelsERSoRKNS_6ModuleE",
    [HL_JIT_FORGET_CODE] = "_ZN6Halide16PipelineContents16invalidate_cacheEv",
    [HL_JIT_COMPILE_JIT] = "_ZN6Halide8Pipeline11compile_jitERKNS_6TargetE",
    [HL_JIT_EXPORTS] = "_ZNK6Halide8Internal9JITModule7exportsB5cxx11Ev",
    [HL_JIT_MAIN_FUNCTION] = "_ZNK6Halide8Internal9JITModule13main_functionEv",
    [HL_JIT_ARGV_FUNCTION] = "_ZNK6Halide8Internal9JITModule13argv_functionEv",
    [HL_JIT_MAKE_EMPTY_MODULE] = "_ZN6Halide8Internal9JITModuleC1Ev",
    [HL_JIT_ADD_DEPENDENCY] = "_ZN6Halide8Internal9JITModule14add_dependencyERS1_",
    [HL_JIT_MODULE_REFERENCES] = "_ZN6Halide8Internal9ref_countINS0_14ModuleContentsEEERNS0_8RefCountEPKT_",
    [HL_JIT_DESTROY_MODULE] = "_ZN6Halide8Internal7destroyINS0_14ModuleContentsEEEvPKT_",
    [HL_JIT_COMPILE_MODULE] =
        ("_ZN6Halide8Internal9JITModule14compile_moduleESt10unique_ptrIN4llvm6ModuleESt14default_deleteIS4_EE" STRING
         "RKNS_6TargetERKSt6vectorIS1_SaIS1_EERKSJ_ISD_SaISD_EE"),
    [HL_JIT_MAKE_STREAM] = ("_ZN6Halide19make_raw_fd_ostreamE" STRING),
    [HL_JIT_WRITE_ASSEMBLY] = "_ZN6Halide31compile_llvm_module_to_assemblyERN4llvm6ModuleERNS0_17raw_pwrite_streamE",
    [HL_JIT_MAKE_MACHINE] = "_ZN6Halide8Internal19make_target_machineERKN4llvm6ModuleE",
    [HL_JIT_NAME_FROM_TEXT] = ("_ZN6Halide8Internal11unique_nameE" STRING),
    [HL_JIT_NAME_FROM_LETTER] = "_ZN6Halide8Internal11unique_nameB5cxx11Ec",
    [HL_JIT_FIND_FUNCS] = ("_ZN6Halide8Internal17build_environmentB5cxx11E" FUNCTIONS),
    [HL_JIT_DEEP_COPY] =
        (DEEP_COPY "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES2_St4lessISD_ESaISt4pairIKSD_S2_EEE"),
    [HL_JIT_FUNCS_REFERENCES] = "_ZN6Halide8Internal9ref_countINS0_13FunctionGroupEEERNS0_8RefCountEPKT_",
    [HL_JIT_DESTROY_FUNCS] = "_ZN6Halide8Internal7destroyINS0_13FunctionGroupEEEvPKT_",
    [HL_JIT_MAKE_ARGUMENT] = MAKE_ARGUMENT(STRING),
    [HL_JIT_HAS_EXCEPTIONS] = "_ZN6Halide18exceptions_enabledEv",
    [HL_JIT_END_REPORT] = "_ZN6Halide8Internal11ErrorReportD1Ev",
    [HL_JIT_WARN] = "_ZN6Halide8Internal13issue_warningEPKc",
    [HL_JIT_THROW_INTERNAL] = "_ZN6Halide8Internal11throw_errorERKNS_13InternalErrorE",
    [HL_JIT_THROW_COMPILE] = "_ZN6Halide8Internal11throw_errorERKNS_12CompileErrorE",
    [HL_JIT_THROW_RUNTIME] = "_ZN6Halide8Internal11throw_errorERKNS_12RuntimeErrorE",
};

/* In a compiler that was built with libstdc++'s old strings. */
static const char *const OLD_NAMES[HL_JIT_SYMBOL_COUNT] = {
    [HL_JIT_FIND_FUNCS] = ("_ZN6Halide8Internal17build_environmentE" FUNCTIONS),
    [HL_JIT_DEEP_COPY] = (DEEP_COPY "SsS2_St4lessISsESaISt4pairIKSsS2_EEE"),
    [HL_JIT_MAKE_ARGUMENT] = MAKE_ARGUMENT(OLD_STRING),
    [HL_JIT_FIND_SYMBOL] = (FIND_SYMBOL OLD_STRING),
    [HL_JIT_LOWER] = (LOWER OLD_STRING "RKNS_6TargetERKS1_INS_8ArgumentESaISC_EENS_11LinkageTypeERKS1_INS0_4StmtESaISI_"
                                       "EEbRKS1_IPNS0_9IRMutatorESaISO_EE"),
    [HL_JIT_FEATURE_FROM_NAME] = (FEATURE_FROM_NAME OLD_STRING),
};

/* What calls a pipeline in Halide 15 to 18, and in 14. */
static const char *const NAMES_OF_18[HL_JIT_SYMBOL_COUNT] = {
    [HL_JIT_RUN] = "_ZN6Halide8Internal8JITCache13call_jit_codeERKNS_6TargetEPKPKv",
};
static const char *const NAMES_OF_14[HL_JIT_SYMBOL_COUNT] = {
    [HL_JIT_RUN] = "_ZN6Halide8Pipeline7realizeEPNS_14JITUserContextENS0_14RealizationArgERKNS_6TargetERKNS_8ParamMapE",
};

hl_compiler hl_compilers[HL_MAX_COMPILERS];
static atomic_size_t compiler_count;
/* Taken before any redirection, which reaches the shim's own calls too if it is linked into the same module. */
static char *(*real_getenv)(const char *name);

/* The lock holds its owner's pid, so that a forked child can take it from a thread that it does not have. */
static _Atomic pid_t lock;

void hl_jit_lock(void) {
    pid_t self = getpid();
    while (atomic_exchange(&lock, self) == self)
        sched_yield();
}

void hl_jit_unlock(void) {
    lock = 0;
}

bool hl_jit_is_measuring(void) {
    return hl_environment(HL_MEASURE_VARIABLE);
}

bool hl_jit_has(const hl_compiler *compiler, hl_jit_symbol first, hl_jit_symbol last) {
    for (hl_jit_symbol symbol = first; symbol <= last; symbol++)
        if (!compiler->symbols[symbol])
            return false;
    return true;
}

bool hl_jit_redirect(const hl_compiler *compiler, hl_jit_symbol symbol, uintptr_t to) {
    return compiler->symbols[symbol] && hl_module_redirect(&compiler->module, compiler->names[symbol], to);
}

void hl_jit_hook(hl_compiler *compiler, bool create) {
    int saved = errno;
    if (!hl_jit_hook_runtime(compiler, create))
        hl_jit_hook_defaults(compiler);
    errno = saved;
}

static void notice_lowering(hl_compiler *compiler) {
    if (!compiler->sees_codegen)
        hl_jit_hook(compiler, true);
    if (compiler->sees_lowering)
        return;
    hl_shim_compiling(true); /* Until a pipeline runs, since no more is heard of this one. */
    if (hl_jit_wanted_features())
        hl_report(HL_LACKS_OWN_TARGETS);
}

static char *watch_getenv(const char *name) {
    if (strcmp(name, "HL_PERMIT_FAILED_UNROLL") == 0)
        for (size_t i = 0; i < compiler_count; i++)
            if (hl_module_segment(&hl_compilers[i].module, (uintptr_t)__builtin_return_address(0), 1, PF_X))
                notice_lowering(&hl_compilers[i]);
    return real_getenv(name);
}

/* For a compiler that cannot be hooked. Its own trace handler would print a line an event, so it is not told of the
 * features that hlive has put at the end of HL_JIT_TARGET. */
static char *getenv_without_tracing(const char *name) {
    static char target[512]; /* Every thread writes the same. */
    char *value = real_getenv(name);
    const char *features = hl_jit_wanted_features();
    if (!value || !features || strcmp(name, "HL_JIT_TARGET") != 0 || real_getenv("HL_TRACE_FILE"))
        return value;
    const char *added = strstr(value, features);
    if (!added || added == value || strcmp(added, features) != 0 || added - value > (ptrdiff_t)sizeof target)
        return value;
    hl_shim_untraced();
    snprintf(target, sizeof target, "%.*s", (int)(added - value - 1), value);
    return target;
}

static hl_compiler find_compiler(const hl_module *module) {
    hl_compiler found = {.module = *module};
    found.module.file = NULL;
    static const char *const *const TABLES[] = {NAMES, OLD_NAMES, NAMES_OF_18, NAMES_OF_14};
    for (size_t i = 0; i < sizeof TABLES / sizeof *TABLES && (i == 0 || found.symbols[HL_JIT_HOST_TARGET]); i++) {
        hl_module_lookup(module, TABLES[i], found.symbols, HL_JIT_SYMBOL_COUNT);
        for (size_t symbol = 0; symbol < HL_JIT_SYMBOL_COUNT; symbol++)
            if (found.symbols[symbol] && !found.names[symbol])
                found.names[symbol] = TABLES[i][symbol];
    }
    found.is_14 = found.names[HL_JIT_RUN] == NAMES_OF_14[HL_JIT_RUN];
    /* A libstdc++ that is linked in statically would not know the streams of the shared one. */
    if (!hl_module_imports(module, "_ZSt16__ostream_insertIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_PKS3_l"))
        found.symbols[HL_JIT_PRINT_MODULE] = found.symbols[HL_JIT_PRINT_STMT] = 0;
    return found;
}

bool hl_jit_watch(const hl_module *module) {
    hl_compiler found = find_compiler(module);
    if (!found.symbols[HL_JIT_GET_RUNTIMES] && !found.symbols[HL_JIT_SET_DEFAULTS] &&
        !found.symbols[HL_JIT_ENVIRONMENT_TARGET])
        return false;
    bool has_runtime = hl_jit_has(&found, HL_JIT_POPULATE, HL_JIT_HOST_TARGET);
    size_t slot = 0;
    while (slot < compiler_count && hl_compilers[slot].module.segments != module->segments)
        slot++;
    if (!real_getenv)
        real_getenv = getenv;
    if (slot == HL_MAX_COMPILERS || !(has_runtime || found.symbols[HL_JIT_SET_DEFAULTS])) {
        if (hl_jit_is_measuring())
            return true;
        hl_module_redirect(module, "getenv", (uintptr_t)getenv_without_tracing);
        hl_report(HL_LACKS_JIT);
        return true;
    }
    hl_compiler *compiler = &hl_compilers[slot];
    if (slot == compiler_count) {
        *compiler = found;
        compiler_count++;
    }
    hl_jit_stand_in(compiler);
    if (hl_jit_is_measuring())
        return true;
    bool sees_getenv = !(compiler->sees_lowering && compiler->sees_codegen) &&
                       hl_module_redirect(module, "getenv", (uintptr_t)watch_getenv);
    hl_report(!compiler->sees_codegen && !sees_getenv ? HL_LACKS_JIT
              : has_runtime                           ? HL_USES_JIT
                                                      : HL_USES_JIT_DEFAULTS);
    return true;
}

void hl_jit_hook_now(void) {
    for (size_t i = 0; i < compiler_count; i++) {
        hl_jit_hook(&hl_compilers[i], false);
        hl_jit_adopt_pipelines(&hl_compilers[i]);
    }
}
