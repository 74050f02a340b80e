/* Takes the CPU from reset to 64-bit mode, and has the entry points for system calls and faults.
 * Everything runs in ring 0, the program too. */

#include <asm/processor-flags.h>

#define ROM_SEGMENT 0xF000
#define CODE32 0x08
#define DATA 0x10
#define CODE64 0x18

#define PRESENT_WRITABLE 0x03
#define HUGE_PAGE 0x80

#define CR0_PE (1 << X86_CR0_PE_BIT)
#define CR0_PAGING \
  (CR0_PE | 1 << X86_CR0_MP_BIT | 1 << X86_CR0_NE_BIT | 1 << X86_CR0_WP_BIT | 1 << X86_CR0_PG_BIT)
#define CR4_VECTORS \
  (1 << X86_CR4_OSFXSR_BIT | 1 << X86_CR4_OSXMMEXCPT_BIT | 1 << X86_CR4_OSXSAVE_BIT)
#define EFER 0xC0000080
#define EFER_SYSCALL_LONG_MODE 0x101
/* The bits of XCR0 for x87, SSE, AVX, AVX-512 and AMX. */
#define VECTOR_STATE 0x600E7

        .section .reset, "ax"
        .code16
        .globl reset
reset:  ljmp $ROM_SEGMENT, $0

        .section .real_mode, "ax"
real_mode:
        cli
        lgdtl %cs:gdt_pointer - real_mode
        mov $CR0_PE, %eax
        mov %eax, %cr0
        ljmpl $CODE32, $protected_mode

        .balign 8
gdt:    .quad 0
        .quad 0x00CF9B000000FFFF /* CODE32 */
        .quad 0x00CF93000000FFFF /* DATA */
        .quad 0x00AF9B000000FFFF /* CODE64 */
gdt_pointer:
        .word . - gdt - 1
        .long gdt

        .text
        .code32
protected_mode:
        mov $DATA, %eax
        mov %eax, %ds
        mov %eax, %es
        mov %eax, %ss

        /* Bochs reads the image into the start of its pool of memory, but gives out that pool in
         * the order that addresses are first used. So the image's must be first, and in order. */
        mov $IMAGE_START, %eax
1:      mov (%eax), %edx
        add $4096, %eax
        cmp $IMAGE_END, %eax
        jb 1b

        /* 64-bit mode needs paging. Two huge pages cover the shim, until it maps the rest. */
        movl $level3 + PRESENT_WRITABLE, level4
        movl $page_directory + PRESENT_WRITABLE, level3
        movl $HUGE_PAGE + PRESENT_WRITABLE, page_directory
        movl $(2 << 20) + HUGE_PAGE + PRESENT_WRITABLE, page_directory + 8
        mov $level4, %eax
        mov %eax, %cr3
        mov $1 << X86_CR4_PAE_BIT | CR4_VECTORS, %eax
        mov %eax, %cr4
        mov $EFER, %ecx
        mov $EFER_SYSCALL_LONG_MODE, %eax
        xor %edx, %edx
        wrmsr
        mov $CR0_PAGING, %eax
        mov %eax, %cr0
        ljmp $CODE64, $long_mode

        .code64
long_mode:
        /* Enable the registers that this CPU model has, as an operating system would. */
        mov $0xD, %eax
        xor %ecx, %ecx
        cpuid
        and $VECTOR_STATE, %eax
        xor %ecx, %ecx
        xor %edx, %edx
        xsetbv
        fninit

        mov $stack_top, %esp
        mov $CODE64, %edi
        call start_up

        /* The program's %rdx would be a function to call at exit. */
        mov $IMAGE_START + 16, %esp
        xor %edx, %edx
        jmp *IMAGE_START

/* Keeps every register but %rax, %rcx and %r11, and stays off the program's stack. */
        .globl system_call_entry
system_call_entry:
        mov %rsp, program_stack
        mov $stack_top, %esp
        .irp register, rcx, r11, r9, r8, r10, rdx, rsi, rdi
        push %\register
        .endr
        mov %rax, %rdi
        mov %rsp, %rsi
        call system_call
        .irp register, rdi, rsi, rdx, r10, r8, r9
        pop %\register
        .endr
        popfq
        pop %rcx
        mov program_stack, %rsp
        jmp *%rcx

/* One entry point of 16 bytes for each of the 32 exceptions. */
        .globl fault_entries
        .balign 16
fault_entries:
        .rept 32
1:      mov $(1b - fault_entries) / 16, %edi
        mov %rsp, %rsi
        jmp fault
        .org 1b + 16
        .endr

        .bss
        .balign 4096
        .globl page_directory
level4: .skip 4096
level3: .skip 4096
page_directory:
        .skip 4096
        .skip 16384
stack_top:
program_stack:
        .skip 8

        .section .note.GNU-stack, ""
