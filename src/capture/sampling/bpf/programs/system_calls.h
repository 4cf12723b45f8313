#pragma once

// The numbers of the system calls that we tell apart. The build has only its own machine's headers.

#include "unwind/state.h"

// arm64 lacks some of the older calls; they get numbers that no call has.
#ifdef UNWIND_ARM64
#define CALL_NUMBER(x86, arm64) (arm64)
#else
#define CALL_NUMBER(x86, arm64) (x86)
#endif

enum SystemCallNumber {
  kCallRead = CALL_NUMBER(0, 63),
  kCallWrite = CALL_NUMBER(1, 64),
  kCallReadv = CALL_NUMBER(19, 65),
  kCallWritev = CALL_NUMBER(20, 66),
  kCallSendfile = CALL_NUMBER(40, 71),
  kCallSendmmsg = CALL_NUMBER(307, 269),
  kCallWait4 = CALL_NUMBER(61, 260),
  kCallWaitid = CALL_NUMBER(247, 95),
  kCallFutex = CALL_NUMBER(202, 98),
  kCallNanosleep = CALL_NUMBER(35, 101),
  kCallClockNanosleep = CALL_NUMBER(230, 115),
  kCallSelect = CALL_NUMBER(23, 10001),
  kCallPselect = CALL_NUMBER(270, 72),
  kCallPoll = CALL_NUMBER(7, 10002),
  kCallPpoll = CALL_NUMBER(271, 73),
  kCallAccept = CALL_NUMBER(43, 202),
  kCallAccept4 = CALL_NUMBER(288, 242),
  kCallConnect = CALL_NUMBER(42, 203),
  kCallSendto = CALL_NUMBER(44, 206),
  kCallRecvfrom = CALL_NUMBER(45, 207),
  kCallSendmsg = CALL_NUMBER(46, 211),
  kCallRecvmsg = CALL_NUMBER(47, 212),
  kCallRecvmmsg = CALL_NUMBER(299, 243),
  kCallEpollWait = CALL_NUMBER(232, 10003),
  kCallEpollPwait = CALL_NUMBER(281, 22),
  kCallEpollPwait2 = CALL_NUMBER(441, 441),
  kCallIoUringEnter = CALL_NUMBER(426, 426),
  kCallPause = CALL_NUMBER(34, 10004),
  kCallSigsuspend = CALL_NUMBER(130, 133),
  kCallSigtimedwait = CALL_NUMBER(128, 137),
  kCallFsync = CALL_NUMBER(74, 82),
  kCallFdatasync = CALL_NUMBER(75, 83),
  kCallSync = CALL_NUMBER(162, 81),
  kCallSyncfs = CALL_NUMBER(306, 267),
  kCallMsync = CALL_NUMBER(26, 227),
  kCallIoGetevents = CALL_NUMBER(208, 4),
};
