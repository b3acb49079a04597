#pragma once

#include <brood/base/cores.hpp>
#include <brood/base/env.hpp>
#include <brood/base/error.hpp>
#include <brood/batch/each.hpp>
#include <brood/cluster/cluster.hpp>
#include <brood/core/event.hpp>
#include <brood/core/event_join.hpp>
#include <brood/core/join.hpp>
#include <brood/core/limit.hpp>
#include <brood/core/loop.hpp>
#include <brood/core/loop_thread.hpp>
#include <brood/core/semaphore.hpp>
#include <brood/core/shared_task.hpp>
#include <brood/core/signal.hpp>
#include <brood/core/stop.hpp>
#include <brood/core/task_group.hpp>
#include <brood/core/timer.hpp>
#include <brood/csv/search.hpp>
#include <brood/http/router.hpp>
#include <brood/http/server.hpp>
#include <brood/io/dns.hpp>
#include <brood/io/file.hpp>
#include <brood/io/lines.hpp>
#include <brood/io/net.hpp>
#include <brood/io/udp.hpp>
#include <brood/pool/named_job.hpp>
#include <brood/pool/pool.hpp>
#include <brood/process/child_process.hpp>
#include <brood/process/exec.hpp>
#include <brood/process/parent.hpp>
#include <brood/queue/queue.hpp>
#include <brood/store/bus.hpp>
#include <brood/thread/broadcast_channel.hpp>
#include <brood/thread/worker.hpp>
#include <brood/value/convert.hpp>
#include <brood/value/foreign_error.hpp>
#include <brood/value/json.hpp>
#include <brood/web/fetch.hpp>
#include <brood/web/websocket.hpp>

namespace brood {
// So that `using namespace brood` lets a program write `5s`.
using namespace std::chrono_literals;
}  // namespace brood
