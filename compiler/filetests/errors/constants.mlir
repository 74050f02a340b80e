// Constants whose elements do not fit their types.

#a = dense<[[1], [2, 3]]> : tensor<2x1xi8>
// -----
#a = dense<[1]> : tensor<1000000000xi8>
// -----
#a = dense<0> : tensor<100000x100000xi8>
// -----
#a = dense<0> : tensor<?xi8>
// -----
#a = dense<"0x010203"> : tensor<2xi16>
// -----
#a = dense<"0x01ZZ"> : tensor<2xi8>
// -----
#a = [dense_resource<w> : tensor<2xi8>, dense_resource<w> : tensor<1xi16>]
// -----
#a = dense_resource<w> : tensor<2xi8>
{-# dialect_resources: {builtin: {w: "0x0100000007"}} #-}
// -----
#a = -0x81 : i8
// -----
#a = -0x3F800000 : f32
