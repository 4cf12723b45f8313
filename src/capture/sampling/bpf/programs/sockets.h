#pragma once

// Who is at the other end of a socket, and whether a reply is due on it. Only the kernel's memory
// is read, and no reference is taken, so the program cannot notice.

#include "capture/sampling/bpf/programs/file_types.h"
#include "capture/sampling/bpf/programs/socket_records.h"
#include "capture/sampling/bpf/programs/target.h"

enum { kFamilyUnix = 1, kFamilyInet = 2, kFamilyInet6 = 10, kProtocolTcp = 6 };
enum { kTcpEstablished = 1, kTcpSynSent = 2, kTcpListen = 10, kBoundToPort = 8 };

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 2048);
  __type(key, __u32);
  __type(value, struct Peer);
} peers SEC(".maps");

SHARED_ARRAY(socket_query, struct SocketQuery, 1);

// A WaitTarget above a key of `peers`, since a function that is verified apart returns one word.
static __always_inline __u64 Endpoint(enum WaitTarget target, __u32 peer) {
  return (__u64)target << 32 | peer;
}

static __always_inline const struct fdtable* DescriptorsOf(struct task_struct* task) {
  const struct task_struct___files* owner = (const void*)task;
  return BPF_CORE_READ(owner, files, fdt);
}

static __always_inline __u64 FileAt(const struct fdtable* table, __u32 descriptor) {
  __u64 file = 0;
  if (descriptor < BPF_CORE_READ(table, max_fds)) {
    bpf_probe_read_kernel(&file, sizeof file, BPF_CORE_READ(table, fd) + descriptor);
  }
  return file;
}

// Null unless the file is a socket, which points back at it.
static __always_inline const struct sock* SocketOf(const struct file* file) {
  const struct socket* socket = BPF_CORE_READ(file, private_data);
  return socket && BPF_CORE_READ(socket, file) == file ? BPF_CORE_READ(socket, sk) : 0;
}

enum ReplyState { kReplyNotDue, kReplyDue, kReplyUnsure };

// A reply is due if we sent data last. The times of that are in jiffies, and often equal. Then the
// peer's latest segment tells: one without data only acknowledged a request, unless it came so
// much later that it may have answered a keep-alive probe.
static __always_inline enum ReplyState ReplyStateOf(const struct sock* sock) {
  enum { kSoonestKeepAliveMicros = 900000 };
  const struct tcp_sock* tcp = (const void*)sock;
  const struct inet_connection_sock* connection = (const void*)sock;
  const __u8 state = BPF_CORE_READ(sock, __sk_common.skc_state);
  if (state == kTcpSynSent) return kReplyDue;
  if (state != kTcpEstablished || BPF_CORE_READ(tcp, data_segs_out) == 0) return kReplyNotDue;
  const __s32 lead = BPF_CORE_READ(tcp, lsndtime) - BPF_CORE_READ(connection, icsk_ack.lrcvtime);
  if (lead > 0 || BPF_CORE_READ(tcp, data_segs_in) == 0) return kReplyDue;
  if (BPF_CORE_READ(tcp, snd_una) != BPF_CORE_READ(tcp, snd_nxt)) return kReplyDue;
  if (lead < 0 || BPF_CORE_READ(tcp, snd_wl1) != BPF_CORE_READ(tcp, rcv_nxt)) return kReplyNotDue;
  const __u64 later = BPF_CORE_READ(tcp, tcp_mstamp) - BPF_CORE_READ(tcp, first_tx_mstamp);
  return later < kSoonestKeepAliveMicros ? kReplyDue : kReplyUnsure;
}

union PeerWords {
  struct Peer peer;
  __u64 words[sizeof(struct Peer) / 8];
};

static __always_inline __u32 AddPeer(const union PeerWords* added) {
  __u64 hash = 0;
  for (__u32 index = 0; index < sizeof *added / 8; ++index) {
    hash = MixWord(hash, added->words[index]);
  }
  const __u32 key = hash | 1;
  if (!bpf_map_lookup_elem(&peers, &key)) bpf_map_update_elem(&peers, &key, added, BPF_NOEXIST);
  return key;
}

static __always_inline __u64 UnixEndpoint(const struct unix_sock* sock, union PeerWords* found) {
  if (!bpf_core_type_exists(struct unix_sock)) return Endpoint(kOnSocket, 0);
  // An accepted socket shares its listener's address.
  const struct unix_address* own = BPF_CORE_READ(sock, addr);
  const struct unix_sock* other = (const void*)BPF_CORE_READ(sock, peer);
  if (own && !other) return Endpoint(kOnListener, 0);
  int sharers = 0;
  bpf_probe_read_kernel(&sharers, sizeof sharers, own);
  if (sharers > 1) return Endpoint(kOnClient, 0);
  const struct unix_address* address = BPF_CORE_READ(other, addr);
  __u64 size = BPF_CORE_READ(address, len) - sizeof(__u16);
  barrier_var(size);
  if (size > sizeof found->peer.address) return Endpoint(kOnSocket, 0);
  // The address starts where the structure ends, with its family.
  const char* path = (const char*)address + bpf_core_type_size(struct unix_address) + sizeof(__u16);
  bpf_probe_read_kernel(found->peer.address, size, path);
  return Endpoint(kOnReply, AddPeer(found));
}

static __always_inline __u64 InetEndpoint(const struct sock* sock, union PeerWords* found) {
  found->peer.port = BPF_CORE_READ(sock, __sk_common.skc_dport);
  if (found->peer.port == 0) {
    const int serves = BPF_CORE_READ_BITFIELD_PROBED(sock, sk_userlocks) & kBoundToPort;
    return Endpoint(serves ? kOnListener : kOnSocket, 0);
  }
  // Only listen sets this, and an accepted socket inherits it.
  if (BPF_CORE_READ(sock, sk_max_ack_backlog) != 0) return Endpoint(kOnClient, 0);
  if (found->peer.family == kFamilyInet) {
    bpf_core_read(found->peer.address, 4, &sock->__sk_common.skc_daddr);
  } else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
    bpf_core_read(found->peer.address, 16, &sock->__sk_common.skc_v6_daddr);
  }
  const int is_quiet =
      BPF_CORE_READ(sock, sk_protocol) == kProtocolTcp && ReplyStateOf(sock) == kReplyNotDue;
  return Endpoint(is_quiet ? kOnServer : kOnReply, AddPeer(found));
}

// Not static, so that it is verified only once.
__noinline __u64 EndpointOfFile(__u64 file) {
  if (file == 0) return Endpoint(kOnUnknown, 0);
  const struct sock* sock = SocketOf((const struct file*)file);
  if (!sock) return Endpoint(kOnDescriptor, 0);
  if (BPF_CORE_READ(sock, __sk_common.skc_state) == kTcpListen) return Endpoint(kOnListener, 0);
  union PeerWords found = {.words = {}};
  const __u16 family = found.peer.family = BPF_CORE_READ(sock, __sk_common.skc_family);
  if (family == kFamilyUnix) return UnixEndpoint((const void*)sock, &found);
  if (family == kFamilyInet || family == kFamilyInet6) return InetEndpoint(sock, &found);
  return Endpoint(kOnSocket, 0);
}

// Its record is zero unless the file is a connection on which an event loop may await a reply.
static __always_inline void DescribeReply(const struct file* file, struct SocketRecord* record) {
  if (!BPF_CORE_READ(file, f_ep)) return;
  const struct sock* sock = SocketOf(file);
  if (!sock || BPF_CORE_READ(sock, sk_max_ack_backlog) != 0) return;
  if (BPF_CORE_READ(sock, sk_protocol) != kProtocolTcp) return;
  const struct tcp_sock* tcp = (const void*)sock;
  // A stream that is hardly ever answered, such as a log's.
  if (BPF_CORE_READ(tcp, data_segs_out) / 8 > BPF_CORE_READ(tcp, data_segs_in) + 1) return;
  const enum ReplyState state = ReplyStateOf(sock);
  if (state == kReplyNotDue) return;
  const __u64 endpoint = EndpointOfFile((__u64)file);
  if (endpoint >> 32 != kOnReply) return;
  record->subject = (struct WaitSubject){.peer = endpoint, .target = kOnReply};
  record->position = BPF_CORE_READ(tcp, snd_nxt) + BPF_CORE_READ(tcp, rcv_nxt);
  record->is_sure = state == kReplyDue;
}

struct SocketScan {
  struct seq_file* output;
  const struct fdtable* table;
  __u32 first;
  __u32 stride;
};

static long ScanDescriptor(__u32 index, struct SocketScan* scan) {
  struct SocketRecord record = {.descriptor = scan->first + index * scan->stride,
                                .one_in = scan->stride};
  const __u64 file = FileAt(scan->table, record.descriptor);
  if (file != 0) DescribeReply((const struct file*)file, &record);
  if (record.subject.target != kOnUnknown) bpf_seq_write(scan->output, &record, sizeof record);
  return 0;
}

SEC("iter/task")
int read_sockets(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  const struct SocketQuery* query = Element(&socket_query, 0);
  if (!task || !query || ThreadId(task) != query->pid) return 0;
  struct SocketScan scan = {context->meta->seq, DescriptorsOf(task), 0, 1};
  if (query->descriptor >= 0) {
    const __u64 endpoint = EndpointOfFile(FileAt(scan.table, query->descriptor));
    struct SocketRecord record = {.subject = {.peer = endpoint, .target = endpoint >> 32}};
    bpf_seq_write(scan.output, &record, sizeof record);
    return 0;
  }
  const struct fdtable* table = scan.table;
  const __u32 size = BPF_CORE_READ(table, max_fds);
  if (size == 0) return 0;
  scan.stride = (size - 1) / kMaxScannedDescriptors + 1;
  scan.first = query->random % scan.stride;
  bpf_loop((size - 1) / scan.stride + 1, ScanDescriptor, &scan, 0);
  return 0;
}
