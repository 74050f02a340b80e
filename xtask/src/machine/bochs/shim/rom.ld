/* The ROM is the last 64 KiB below 1 MiB. Its variables are in the RAM above, and start as zeros. */

OUTPUT_FORMAT(binary)
ENTRY(reset)

SECTIONS {
  .rom 0xF0000 : {
    *(.real_mode) *(.text*) *(.rodata*)
    . = 0xFFF0;
    *(.reset)
    . = 0x10000;
  }
  .variables 0x100000 (NOLOAD) : { *(.bss*) }
  /DISCARD/ : { *(*) }
}
