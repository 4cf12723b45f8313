#pragma once

// What a system call waits on. Plain C.

// Of several descriptors that one call waits for, the one latest in this list decides.
enum WaitTarget {
  kOnUnknown,
  kOnFutex,
  kOnTimeout,  // A futex, from which as a rule only its timeout wakes the thread.
  kOnThread,   // The end of one.
  kOnChild,
  kOnEpoll,
  kOnDescriptor,  // One that is no socket, such as a pipe.
  kOnSocket,      // One without a peer that has an address.
  kOnClient,      // A connection that the program accepted.
  kOnServer,      // One that it opened, on which no reply is due.
  kOnReply,       // One that it opened, and is connecting or was the last to send on.
  kOnListener,
};
