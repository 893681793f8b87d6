/* Puts the file KILN_FILE into a program, as `extern "C" const kiln::embedded_file KILN_NAME`. See docs/files.md. */
    .section .rodata
1:  .incbin KILN_FILE
2:
    .section .data.rel.ro, "aw"
    .balign 8
    .global KILN_NAME
    .type KILN_NAME, %object
KILN_NAME:
    .dc.a 1b, 2b - 1b
    .size KILN_NAME, . - KILN_NAME

    .section .note.GNU-stack, "", %progbits
