//! `iree_uk_mmt4d` and its relatives. IREE makes a call for every tile, which can be as little as
//! 150 cycles of work, so everything on the way to the kernel is inlined.

use crate::{Status, cpu, operation};
use core::ffi::c_void;
use tilewright_spec::{Rounding, Tile, flags};
use tilewright_ukernels::{Kernel, Mmt4d, Panels, Stack};

const KNOWN_FLAGS: u32 = flags::TYPE_MASK
    | flags::MMT4D_ACCUMULATE
    | flags::MMT4D_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION
    | flags::MMT4D_SKIP_INTERMEDIATE_ROUNDINGS;

operation! {
    /// Multiplies packed matrices.
    iree_uk_mmt4d, iree_uk_mmt4d_p, Mmt4dParams {
        lhs_buffer: *const c_void, lhs_offset: isize, lhs_stride0: isize,
        rhs_buffer: *const c_void, rhs_offset: isize, rhs_stride0: isize,
        out_buffer: *mut c_void, out_offset: isize, out_stride0: isize,
        m: isize, n: isize, k: isize,
        m0: i32, n0: i32, k0: i32,
        flags: u32, cpu_data: *const u64,
    }
}

impl Mmt4dParams {
    #[inline(always)]
    unsafe fn run(&self) -> Result<(), Status> {
        /// Gives a one-tile call of each type a copy of the code in which the type, M and N are
        /// constants. That removes every branch on an element's width.
        macro_rules! specialize {
            ($($ty:literal)*) => {
                match (self.flags & flags::TYPE_MASK, self.m, self.n) {
                    $(($ty, 1, 1) => Self { m: 1, n: 1, ..*self }.run_as($ty),)*
                    (ty, ..) => self.run_as(ty),
                }
            };
        }
        // SAFETY: every arm passes on the caller's arguments.
        unsafe { specialize!(1 2 3 4 5 6 7 8 9 10) }
    }

    #[inline(always)]
    unsafe fn run_as(&self, ty: u32) -> Result<(), Status> {
        let bits = self.flags & !flags::TYPE_MASK | ty;
        // SAFETY: the caller vouches for `cpu_data`.
        let kernel = unsafe { kernel([self.m0, self.n0, self.k0], bits, self.cpu_data) }?;
        let [m, n, k] = [self.m as usize, self.n as usize, self.k as usize];
        let op = Mmt4d { m, n, k, accumulate: self.flags & flags::MMT4D_ACCUMULATE != 0 };
        let lhs = panels(self.lhs_buffer.cast::<u8>(), self.lhs_offset, self.lhs_stride0);
        let rhs = panels(self.rhs_buffer.cast::<u8>(), self.rhs_offset, self.rhs_stride0);
        let out = panels(self.out_buffer.cast::<u8>(), self.out_offset, self.out_stride0);
        if lhs.data.is_null() || rhs.data.is_null() || out.data.is_null() {
            core::hint::cold_path();
            Status::NULL_POINTER.unless(m == 0 || n == 0 || k == 0 && !out.data.is_null())?;
        }
        // SAFETY: no buffer that will be touched is null, so the caller vouches for its panels.
        Ok(unsafe { kernel.within(Stack::Small).run_unchecked(op, lhs, rhs, out) }?)
    }
}

/// Says whether an mmt4d would run a generated kernel. Invalid arguments give 0.
///
/// # Safety
/// `cpu_data` must be null, or point to features that this CPU has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iree_uk_mmt4d_info(
    m0: i32,
    n0: i32,
    k0: i32,
    flags: u32,
    cpu_data: *const u64,
) -> u32 {
    // SAFETY: the caller vouches for `cpu_data`.
    info(unsafe { kernel([m0, n0, k0], flags, cpu_data) })
}

/// [`iree_uk_mmt4d_info`], with its arguments in a struct whose other fields may be uninitialized.
///
/// # Safety
/// `params` must be null, or point to arguments that are safe for the flat form.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iree_uk_mmt4d_info_p(params: *const Mmt4dParams) -> u32 {
    if params.is_null() {
        return 0;
    }
    // SAFETY: the pointer is not null, so the caller vouches for the fields that are read.
    unsafe {
        let Mmt4dParams { m0, n0, k0, flags, cpu_data, .. } = *params;
        info(kernel([m0, n0, k0], flags, cpu_data))
    }
}

fn info(kernel: Result<Kernel, Status>) -> u32 {
    let member = kernel.ok().and_then(|kernel| kernel.member());
    member.map_or(0, |_| flags::MMT4D_INFO_HAVE_ARCHITECTURE_SPECIFIC_TILE_FUNCTION)
}

/// Chooses the kernel. A tile that has no generated one runs whether or not the flags allow that,
/// as the ABI permits.
#[inline(always)]
unsafe fn kernel(
    [m0, n0, k0]: [i32; 3],
    bits: u32,
    cpu_data: *const u64,
) -> Result<Kernel, Status> {
    Status::INVALID_FLAGS.unless(bits & !KNOWN_FLAGS == 0)?;
    let ty = flags::MMT4D_TYPE.decode(bits).ok_or(Status::INVALID_FLAGS)?;
    let skip_roundings = bits & flags::MMT4D_SKIP_INTERMEDIATE_ROUNDINGS != 0;
    let rounding = if skip_roundings { Rounding::Fast } else { Rounding::EachStep };
    // SAFETY: the caller vouches for `cpu_data`.
    let cpu = unsafe { cpu::granted(cpu_data) }?;
    Ok(Kernel::new(cpu, ty, Tile::new(m0 as usize, n0 as usize, k0 as usize), rounding)?)
}

#[inline(always)]
fn panels<B>(data: B, offset: isize, stride: isize) -> Panels<B> {
    Panels { data, offset, strides: [stride] }
}
