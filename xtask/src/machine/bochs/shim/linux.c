/* As much of Linux as a static test program needs: memory with guard pages, output and exit.
 * It has no files, threads or signals. Every address maps to itself. */

#include <asm/prctl.h>
#include <asm/unistd.h>
#include <linux/errno.h>
#include <linux/mman.h>
#include <stdint.h>

typedef uint64_t word;

/* The shim has the lowest memory. Then come a gap, the stack, the image, brk's and mmap's. */
enum {
  SHIM_START = 0xF0000,
  SHIM_END = 4 << 20,
  STACK_START = IMAGE_START - (8 << 20),
  MMAP_START = MEMORY_END / 2,
};

/* The CPU ignores ALLOCATED, which marks the pages that mmap has given out. */
enum { PAGE = 4096, PRESENT = 1, WRITABLE = 2, ALLOCATED = 1 << 9 };

#define MSR_STAR 0xC0000081
#define MSR_LSTAR 0xC0000082
#define MSR_FS_BASE 0xC0000100

extern volatile word page_directory[512];
extern const char system_call_entry[], fault_entries[32][16];

static _Alignas(PAGE) volatile word page_table[MEMORY_END / PAGE];

static void write_msr(uint32_t msr, word value) {
  __asm__ volatile("wrmsr" : : "c"(msr), "a"((uint32_t)value), "d"((uint32_t)(value >> 32)));
}

/* ---- Output and exit ---- */

enum { CONSOLE_PORT = 0xE9, SHUTDOWN_PORT = 0x8900 };

static void send(uint16_t port, char byte) {
  __asm__ volatile("outb %0, %1" : : "a"(byte), "d"(port));
}

static long print_bytes(const char *bytes, word count) {
  for (word i = 0; i < count; i++) send(CONSOLE_PORT, bytes[i]);
  return (long)count;
}

static void print(const char *text) {
  while (*text) send(CONSOLE_PORT, *text++);
}

static void print_hex(word value) {
  if (value >= 16) print_hex(value / 16);
  send(CONSOLE_PORT, "0123456789abcdef"[value % 16]);
}

static _Noreturn void exit_with(uint8_t status) {
  print(EXIT), print_hex(status), print("\n");
  for (const char *key = "Shutdown"; *key; key++) send(SHUTDOWN_PORT, *key);
  for (;;) __asm__ volatile("hlt");
}

/* A shell reports death by a signal with this status. */
static _Noreturn void die_of(word signal) { exit_with((uint8_t)(128 + signal)); }

_Noreturn void fault(int exception, const word *frame) {
  enum { INVALID_OPCODE = 6, PAGE_FAULT = 14, SIGILL = 4, SIGSEGV = 11 };
  /* These exceptions push an error code after the instruction's address. */
  const uint32_t with_code = 1 << 8 | 0x1F << 10 | 1 << 17;
  print("\nCPU exception 0x"), print_hex((word)exception);
  print(" at 0x"), print_hex(frame[with_code >> exception & 1]);
  if (exception == INVALID_OPCODE) print(": illegal instruction");
  if (exception == PAGE_FAULT) {
    word address;
    __asm__ volatile("mov %%cr2, %0" : "=r"(address));
    print(": no access to 0x"), print_hex(address);
  }
  die_of(exception == INVALID_OPCODE ? SIGILL : SIGSEGV);
}

/* ---- Memory ---- */

static void set_pages(word start, word bytes, word flags) {
  for (word page = start; page < start + bytes; page += PAGE) {
    page_table[page / PAGE] = page | flags;
    __asm__ volatile("invlpg (%0)" : : "r"(page) : "memory");
  }
}

static word flags_for(word protection) {
  return ALLOCATED | (protection ? PRESENT : 0) | (protection & PROT_WRITE ? WRITABLE : 0);
}

static long change_pages(word start, word bytes, word flags) {
  if (start % PAGE || start > MEMORY_END || bytes > MEMORY_END - start) return -EINVAL;
  set_pages(start, bytes, flags);
  return 0;
}

/* Takes the first run of free pages that is long enough. */
static long map(word bytes, word protection, word flags) {
  if (!(flags & MAP_ANONYMOUS) || flags & MAP_FIXED) return -EINVAL;
  word start = MMAP_START, end = start;
  for (; end - start < bytes; end += PAGE) {
    if (end == MEMORY_END) return -ENOMEM;
    if (page_table[end / PAGE] & ALLOCATED) start = end + PAGE;
  }
  set_pages(start, bytes, PRESENT | WRITABLE);
  word cursor = start, words = (end - start) / sizeof(word);
  __asm__ volatile("rep stosq" : "+D"(cursor), "+c"(words) : "a"(0L) : "memory");
  set_pages(start, bytes, flags_for(protection));
  return (long)start;
}

/* The break never moves down, so what it gains is still zero. */
static long move_break(word wanted) {
  static word heap_bytes;
  if (wanted > IMAGE_END + heap_bytes && wanted <= MMAP_START) heap_bytes = wanted - IMAGE_END;
  return (long)(IMAGE_END + heap_bytes);
}

/* ---- System calls ---- */

static long print_pieces(word address, word count) {
  const struct { const char *bytes; word count; } *pieces = (const void *)address;
  long total = 0;
  for (word i = 0; i < count; i++) total += print_bytes(pieces[i].bytes, pieces[i].count);
  return total;
}

/* The counter ticks once an instruction, which we call a nanosecond. */
static long get_time(word *time) {
  const word now = __builtin_ia32_rdtsc(), second = 1000000000;
  time[0] = now / second, time[1] = now % second;
  return 0;
}

/* Hash tables ask for a seed, and are content with any. */
static long get_seed(char *bytes, word count) {
  for (word i = 0; i < count; i++) bytes[i] = (char)i;
  return (long)count;
}

long system_call(word number, const word arg[6]) {
  switch (number) {
  case __NR_write: return print_bytes((const char *)arg[1], arg[2]);
  case __NR_writev: return print_pieces(arg[1], arg[2]);
  case __NR_exit_group: exit_with((uint8_t)arg[0]);
  case __NR_tgkill: die_of(arg[2]);

  case __NR_brk: return move_break(arg[0]);
  case __NR_mmap: return map(arg[1], arg[2], arg[3]);
  case __NR_mprotect: return change_pages(arg[0], arg[1], flags_for(arg[2]));
  case __NR_munmap: return change_pages(arg[0], arg[1], 0);

  case __NR_arch_prctl:
    if (arg[0] == ARCH_REQ_XCOMP_PERM) return 0;
    if (arg[0] != ARCH_SET_FS) return -EINVAL;
    write_msr(MSR_FS_BASE, arg[1]);
    return 0;
  case __NR_clock_gettime: return get_time((word *)arg[1]);
  case __NR_getrandom: return get_seed((char *)arg[0], arg[1]);
  case __NR_getpid:
  case __NR_gettid:
  case __NR_set_tid_address: return 1;

  /* Rust's start-up insists that these succeed. */
  case __NR_poll:
  case __NR_rt_sigaction:
  case __NR_rt_sigprocmask:
  case __NR_sigaltstack: return 0;

  /* Told this, Rust's test harness runs each test on the main thread. */
  case __NR_clone:
  case __NR_clone3: return -EAGAIN;
  case __NR_openat: return -ENOENT;
  default: return -ENOSYS;
  }
}

/* ---- Start-up ---- */

static void catch_faults(word code_segment) {
  const word interrupt_gate = 0x8E;
  static word gates[32][2];
  for (int i = 0; i < 32; i++) {
    word entry = (word)fault_entries[i];
    gates[i][0] = entry >> 16 << 48 | interrupt_gate << 40 | code_segment << 16 | (entry & 0xFFFF);
  }
  struct __attribute__((packed)) { uint16_t limit; void *base; } table = {sizeof gates - 1, gates};
  __asm__ volatile("lidt %0" : : "m"(table) : "memory");
}

void start_up(word code_segment) {
  set_pages(SHIM_START, SHIM_END - SHIM_START, PRESENT | WRITABLE);
  set_pages(STACK_START, MMAP_START - STACK_START, PRESENT | WRITABLE);
  for (word i = 0; i < MEMORY_END / PAGE / 512; i++)
    page_directory[i] = (word)&page_table[512 * i] | PRESENT | WRITABLE;
  catch_faults(code_segment);
  write_msr(MSR_STAR, code_segment << 32);
  write_msr(MSR_LSTAR, (word)system_call_entry);
  print(BEGIN);
}
