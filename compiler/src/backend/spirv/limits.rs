//! The limits that Vulkan 1.0 requires of every device. Most devices have far higher ones.

use crate::dialects::Grid;

/// Names each that is too low for `grid`, and for buffers of so many elements.
pub(super) fn exceeded(grid: Grid<Option<usize>>, buffers: &[usize]) -> Vec<String> {
    let [tile, count] = [grid.tile, grid.count].map(|sizes| sizes.map(|size| size.unwrap_or(1)));
    let largest = buffers.iter().max().map_or(0, |&elements| 4 * elements as u64);
    let limits = [
        ("maxPerStageDescriptorStorageBuffers", 4, buffers.len() as u64),
        ("maxStorageBufferRange", 1 << 27, largest),
        ("maxComputeWorkGroupInvocations", 128, tile.iter().product::<usize>() as u64),
        ("maxComputeWorkGroupSize[2]", 64, tile[2] as u64),
        ("maxComputeWorkGroupCount", 65_535, count.into_iter().fold(0, usize::max) as u64),
    ];
    let remark = |(name, least, needed)| {
        format!("this needs a device whose {name} is {needed}, and Vulkan guarantees only {least}")
    };
    limits.into_iter().filter(|(_, least, needed)| needed > least).map(remark).collect()
}
