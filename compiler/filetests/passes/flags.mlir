// Each optional flag that MLIR prints. Those that only promise or permit something are dropped.
// RUN:

module @flags <sym_visibility = "private"> {
  func.func @scalars(%x: f32, %i: i32, %t: tensor<2xf32>) {
    %0 = arith.addf %x, %x to_nearest_even fastmath<nnan,ninf> : f32
    %1 = math.fma %x, %x, %x to_nearest_even fastmath<contract> : f32
    %2 = arith.truncf %x toward_zero fastmath<fast> : f32 to f16
    %3 = arith.trunci %i overflow<nsw, nuw> : i32 to i8
    %4 = arith.divsi %i, %i exact : i32
    %5 = arith.shrui %i, %i exact : i32
    %6 = arith.uitofp %i nneg : i32 to f32
    %7 = arith.index_castui %i nneg : i32 to index
    %8 = "arith.divui"(%i, %i) <{isExact}> : (i32, i32) -> i32
    %9 = "arith.extui"(%i) <{nonNeg}> : (i32) -> i64
    %10 = "arith.truncf"(%x) <{roundingmode = 2 : i32}> : (f32) -> bf16
    %11 = linalg.map { arith.addf {fastmath = #arith.fastmath<fast>} }
        ins(%t, %t : tensor<2xf32>, tensor<2xf32>) outs(%t : tensor<2xf32>)
    %12 = tensor.pad %t nofold low[0] high[1] {
    ^bb0(%position: index):
      tensor.yield {note} %x : f32
    } : tensor<2xf32> to tensor<3xf32>
    return {note}
  }

  func.func @runtime(%view: !hal.buffer_view) {
    %0 = gpu.thread_id x upper_bound 4
    %1 = hal.interface.workgroup.id[0] upper_bound 4 : index
    %2 = stream.tensor.sizeof on(#hal.device.promise<@d>) tensor<2xf32> : index
    %3 = hal.tensor.import on(#hal.device.promise<@d>) consume %view : !hal.buffer_view -> tensor<2xf32>
    %4 = hal.tensor.export on(#hal.device.promise<@d>) %3 : tensor<2xf32> -> !hal.buffer_view
    return
  }
}
