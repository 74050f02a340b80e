//! Bochs, which has AVX-512 but emulates a whole PC. Booting Linux there would take minutes, so
//! its ROM is a shim of ours that starts one program and answers its system calls.

mod image;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::cmd;

use super::{Outcome, capture, limited};
use crate::cache::Entry;

const SHIM: [(&str, &str); 3] = [
    ("boot.S", include_str!("shim/boot.S")),
    ("linux.c", include_str!("shim/linux.c")),
    ("rom.ld", include_str!("shim/rom.ld")),
];

/// The shim prints these around the program's output, which Bochs mixes with its own.
const BEGIN: &str = "<<<begin>>>";
const EXIT: &str = "<<<exit>>>";

const MEMORY_MIB: usize = 512;

pub(super) struct Bochs {
    /// The tree that Bochs and its libraries were unpacked into.
    root: PathBuf,
    rom: PathBuf,
    model: &'static str,
}

impl Bochs {
    pub(super) fn set_up(root: &Path, model: &'static str) -> Result<Self> {
        let bochs = Self { root: root.into(), rom: build_rom()?, model };
        let sh = crate::workspace()?;
        let [loader, arguments @ ..] = bochs.command_line();
        // It links its graphical debugger and its sound card even when it uses neither.
        if cmd!(sh, "{loader} --list {arguments...}").output().is_err() {
            crate::apt::install(&sh, &["libgtk-3-0", "libsamplerate0"])?;
        }
        Ok(bochs)
    }

    fn libraries(&self) -> PathBuf {
        self.root.join("usr/lib/x86_64-linux-gnu")
    }

    /// Bochs needs the C library that it came with, and so that library's loader.
    fn command_line(&self) -> [PathBuf; 4] {
        let loader = self.libraries().join("ld-linux-x86-64.so.2");
        [loader, "--library-path".into(), self.libraries(), self.root.join("usr/bin/bochs-bin")]
    }

    pub(super) fn run(&self, program: &Path, arguments: &[&str]) -> Result<Outcome> {
        let sh = crate::workspace()?;
        let image = image::build(&sh.read_binary_file(program)?, arguments)
            .with_context(|| format!("cannot load {}", program.display()))?;
        let dir = tempfile::tempdir()?;
        sh.change_dir(dir.path());
        sh.write_file("image", image)?;
        sh.copy_file(&self.rom, "rom")?;
        sh.copy_file(self.root.join("usr/share/vgabios/vgabios.bin"), "vga")?;
        sh.write_file("bochsrc", self.configuration())?;

        let mut bochs = limited();
        bochs.args(self.command_line()).args(["-q", "-f", "bochsrc"]).current_dir(&dir);
        bochs.env("TERM", "vt100").env("LTDL_LIBRARY_PATH", self.libraries().join("bochs/plugins"));
        let console = capture(&mut bochs)?.output;
        read_console(&console).with_context(|| {
            let log = sh.read_file("log").unwrap_or_default();
            format!("{log}\n{}\nBochs stopped before the program did", console.escape_debug())
        })
    }

    fn configuration(&self) -> String {
        let (model, image) = (self.model, image::START);
        format!(
            "cpu: model={model}, ips=1000000000, reset_on_triple_fault=0
memory: guest={MEMORY_MIB}, host={MEMORY_MIB}
romimage: file=rom
vgaromimage: file=vga
optramimage1: file=image, address={image:#x}
port_e9_hack: enabled=1
display_library: term
plugin_ctrl: parallel=0, serial=0, speaker=0
sound: waveindrv=dummy, waveoutdrv=dummy, midioutdrv=dummy
clock: sync=none
log: log
info: action=ignore
panic: action=fatal
"
        )
    }
}

fn read_console(console: &str) -> Option<Outcome> {
    let (output, rest) = console.split_once(BEGIN)?.1.rsplit_once(EXIT)?;
    let status = u8::from_str_radix(rest.lines().next()?, 16).ok()?;
    let failure = (status != 0).then(|| format!("exit status: {status}"));
    Some(Outcome { failure, output: output.into() })
}

/// Compiles the shim, and returns the path of the ROM.
fn build_rom() -> Result<PathBuf> {
    const OPTIONS: &str = "-std=c11 -O2 -Wall -Wextra -Werror -ffreestanding -nostdlib -static \
        -fno-pie -no-pie -fno-stack-protector -fcf-protection=none -mgeneral-regs-only \
        -Wl,--build-id=none,--script=rom.ld";
    let definitions = [
        format!("-DIMAGE_START={:#x}", image::START),
        format!("-DIMAGE_END={:#x}", image::END),
        format!("-DMEMORY_END={:#x}", MEMORY_MIB << 20),
        format!("-DBEGIN={BEGIN:?}"),
        format!("-DEXIT={EXIT:?}"),
    ];
    let mut hasher = DefaultHasher::new();
    (SHIM, OPTIONS, &definitions).hash(&mut hasher);
    let dir = Entry::named(&format!("shim-{:016x}", hasher.finish()))?.get_or_fill(|dir| {
        let sh = crate::workspace()?;
        sh.change_dir(dir);
        SHIM.iter().try_for_each(|(name, source)| sh.write_file(name, source))?;
        let options = OPTIONS.split(' ');
        Ok(cmd!(sh, "cc {options...} {definitions...} boot.S linux.c -o rom").quiet().run()?)
    })?;
    Ok(dir.join("rom"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_console_gives_the_output_and_status_of_a_program_that_ended() {
        let outcome = read_console(&format!("banner{BEGIN}a\nb{EXIT}8b\nfarewell")).unwrap();
        assert_eq!(outcome.output, "a\nb");
        assert_eq!(outcome.failure.as_deref(), Some("exit status: 139"));
        assert!(read_console(&format!("banner{BEGIN}a\nb")).is_none());
    }
}
