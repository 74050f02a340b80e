/* Reads the last byte before a guard page if its argument is "inside", or else the first of it. */

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

int main(int argc, char **argv) {
  char *pages = mmap(NULL, 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (argc != 2 || mprotect(pages, PAGE, PROT_READ | PROT_WRITE)) return 3;
  printf("read %d\n", pages[strcmp(argv[1], "inside") ? PAGE : PAGE - 1]);
  return 0;
}
