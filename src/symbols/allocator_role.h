#pragma once

// What a probed instruction of an allocator is. Plain C, for the BPF programs too.
enum AllocatorRole {
  kRoleReturn,
  // The entry of a function that takes:
  kRoleFree,             // (block)
  kRoleAllocate,         // (size)
  kRoleAllocateArray,    // (count, size)
  kRoleAllocateAligned,  // (alignment, size)
  kRoleAllocateInto,     // (&block, alignment, size)
  kRoleResize,           // (block, size)
};
