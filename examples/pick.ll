; Each lane returns %a or %b. With -global-isel, llc 22 keeps the choice in a scalar register.
target triple = "amdgcn-amd-amdhsa"

define i32 @pick(i32 %x, i32 inreg %a, i32 inreg %b, ptr addrspace(1) %p) {
entry:
  %is_zero = icmp eq i32 %x, 0
  br i1 %is_zero, label %zero, label %join

zero:
  store i32 1, ptr addrspace(1) %p
  br label %join

join:
  %picked = phi i32 [ %a, %zero ], [ %b, %entry ]
  ret i32 %picked
}
