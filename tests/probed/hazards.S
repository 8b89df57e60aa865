/* Functions that a careless probe changes, breaks or miscounts. hazards.c calls each 20 times. */
#define BEGIN(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name

    .text

/* Older kernels take vpor's opcode for a jump's. */
BEGIN(vector_first)
    .cfi_startproc
    vpor %xmm1, %xmm0, %xmm0
    vpcmpeqd %xmm1, %xmm1, %xmm1
    vpxor %xmm1, %xmm0, %xmm0
    ret
    .cfi_endproc
END(vector_first)

/* The same, where another function enters at the second instruction. */
BEGIN(vector_then_shared)
    .cfi_startproc
    vpor %xmm1, %xmm0, %xmm0
.Lshared:
    ret
    .cfi_endproc
END(vector_then_shared)

BEGIN(enters_midway)
    .cfi_startproc
    jmp .Lshared
    .cfi_endproc
END(enters_midway)

BEGIN(locks_first)
    .cfi_startproc
    lock incq (%rdi)
    ret
    .cfi_endproc
END(locks_first)

/* Its opcode is a nop's. */
BEGIN(exchanges_first)
    .cfi_startproc
    xchg %rax, %r8
    ret
    .cfi_endproc
END(exchanges_first)

BEGIN(long_nop_first)
    .cfi_startproc
    .byte 0x0f, 0x1f, 0x44, 0x00, 0x00
    lea 1(%rdi), %rax
    ret
    .cfi_endproc
END(long_nop_first)

/* Stepping it would show the trap flag. */
BEGIN(reads_flags_first)
    .cfi_startproc
    pushfq
    .cfi_adjust_cfa_offset 8
    pop %rax
    .cfi_adjust_cfa_offset -8
    and $0x100, %eax
    ret
    .cfi_endproc
END(reads_flags_first)

/* Stepping it would hit the probe once for each byte. */
BEGIN(repeats_first)
    .cfi_startproc
    rep movsb
    ret
    .cfi_endproc
END(repeats_first)

/* Its loop begins at its entry, and it leaves where no probe sees it. */
BEGIN(loops_and_vanishes)
    .cfi_startproc
1:  dec %rdi
    jnz 1b
    jmp *%rsi
    .cfi_endproc
END(loops_and_vanishes)

/* Each of the next five has data that read as a return. hazards.c prints them. */
BEGIN(table_after_return)
    .cfi_startproc
    lea 1f(%rip), %rax
    mov (%rax,%rdi,4), %eax
    ret
1:  .long 0, 0xc3, 0x50, 0
    .cfi_endproc
END(table_after_return)

BEGIN(table_after_abort)
    test %rdi, %rdi
    js 1f
    mov %rdi, %rax
    ret
1:  call quick_exit@PLT
    .globl unruled_table
unruled_table:
    .byte 0xc3, 0xc3
END(table_after_abort)

/* Its unwind rules are those of the entry throughout, as in most assembly. */
BEGIN(table_after_ruled_abort)
    .cfi_startproc
    test %rdi, %rdi
    js 1f
    mov %rdi, %rax
    ret
1:  push %rax
    call quick_exit@PLT
    .globl loosely_ruled_table
loosely_ruled_table:
    .byte 0xc3, 0xc3
    .cfi_endproc
END(table_after_ruled_abort)

BEGIN(table_after_framed_abort)
    .cfi_startproc
    test %rdi, %rdi
    js 1f
    mov %rdi, %rax
    ret
1:  push %rax
    .cfi_adjust_cfa_offset 8
    call *%rsi
    .globl framed_table
framed_table:
    .byte 0xc3, 0xc3
    .cfi_endproc
END(table_after_framed_abort)

BEGIN(table_after_jump)
    .cfi_startproc
    jmp *%rsi
    .globl jumped_table
jumped_table:
    .byte 0xc3, 0xc3
    .cfi_endproc
END(table_after_jump)

/* The return is also a byte of the constant. */
BEGIN(overlaps)
    .cfi_startproc
    xor %eax, %eax
    test %rdi, %rdi
    jz 1f + 1
1:  mov $0x909090c3, %eax
    ret
    .cfi_endproc
END(overlaps)

BEGIN(only_data)
    .long 1, 2, 3, 4
END(only_data)

    .section .note.GNU-stack, "", @progbits
