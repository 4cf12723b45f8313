#pragma once

// The kernel's types for files, sockets and timers, as far as we read them. See kernel_types.h.

#include "capture/sampling/bpf/programs/kernel_types.h"

// NOLINTBEGIN(readability-identifier-naming): the names must be the kernel's.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
  struct list_head* next;
  struct list_head* prev;
};

struct hlist_node {
  struct hlist_node* next;
};

struct hlist_head {
  struct hlist_node* first;
};

struct file {
  void* private_data;
  struct hlist_head* f_ep;
};

struct fdtable {
  unsigned int max_fds;
  struct file** fd;
};

struct files_struct {
  struct fdtable* fdt;
};

struct in6_addr {};

struct sock_common {
  __u32 skc_daddr;
  __u16 skc_dport;
  unsigned short skc_family;
  unsigned char skc_state;
  struct in6_addr skc_v6_daddr;
};

struct sock {
  struct sock_common __sk_common;
  __u8 sk_userlocks;
  __u16 sk_protocol;
  __u32 sk_max_ack_backlog;
};

struct socket {
  struct file* file;
  struct sock* sk;
};

struct inet_connection_sock {
  struct {
    __u32 lrcvtime;
  } icsk_ack;
};

struct tcp_sock {
  __u32 rcv_nxt, snd_nxt, snd_una, snd_wl1;
  __u32 lsndtime;
  __u32 data_segs_in, data_segs_out;
  __u64 first_tx_mstamp, tcp_mstamp;
};

struct unix_address {
  int refcnt;
  int len;
  char name[];
};

struct unix_sock {
  struct unix_address* addr;
  struct sock* peer;
};

struct wait_queue_entry {
  void* private;
  struct list_head entry;
};

struct poll_table_entry {
  struct file* filp;
  struct wait_queue_entry wait;
};

struct poll_wqueues {
  struct task_struct* polling_task;
  int inline_index;
  struct poll_table_entry inline_entries[1];
};

struct hrtimer {
  __s64 _softexpires;
  struct {
    __s64 expires;
  } node;
};

struct hrtimer_sleeper {
  struct hrtimer timer;
  struct task_struct* task;
};

struct io_kiocb {
  struct file* file;
  struct hlist_node hash_node;
};

struct io_hash_bucket {
  struct hlist_head list;
};

struct io_hash_table {
  struct io_hash_bucket* hbs;
  unsigned int hash_bits;
};

struct io_ring_ctx {
  struct io_hash_table cancel_table;
  struct io_hash_table cancel_table_locked;  // Merged into the other in 6.13.
};

struct io_uring_task {
  const struct io_ring_ctx* last;
};

// libbpf ignores the suffix.
struct task_struct___files {
  struct files_struct* files;
  struct io_uring_task* io_uring;
};

#pragma clang attribute pop
// NOLINTEND(readability-identifier-naming)
