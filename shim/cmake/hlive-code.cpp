// Puts a pipeline's statement and listing into whatever it is linked with, for hlive to find there. They are ELF notes
// in a section that is not loaded, and that neither --gc-sections nor strip removes.
//
// Compile it with HLIVE_STMT, HLIVE_LISTING or both, each defined as a path in quotes.
#define HLIVE_QUOTE(path) #path
#define HLIVE_NOTE(type, path)                                                                                         \
    __asm__(".pushsection .hlive.code, \"\", %note; .balign 4; .long 11, 2f - 1f, " #type "; .asciz \"hlive.code\";"   \
            ".balign 4; 1: .incbin " HLIVE_QUOTE(path) "; 2: .balign 4; .popsection")

// The types are those of the sections in a recording.
#ifdef HLIVE_STMT
HLIVE_NOTE(6, HLIVE_STMT);
#endif
#ifdef HLIVE_LISTING
HLIVE_NOTE(7, HLIVE_LISTING);
#endif
