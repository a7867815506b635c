// SPDX-License-Identifier: GPL-2.0
// A link that comes up while hfi1 is registering its device.
#include <fcntl.h>
#include <sched.h>

#include <future>

#include "hfi1/failure/fixture.hpp"

namespace hfi1 {
namespace {

using verbs::check_call;

// From rdmavt, when the device has its ports and the IB core has not yet seen it.
constexpr const char* kRegistrationBegins = "Reserving QPNs";

void stay_on_first_cpu() {
    cpu_set_t cpus{};
    CPU_SET(0, &cpus);
    check_call(sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
}

class KernelLog {
public:
    KernelLog() { check_call(lseek(file_.descriptor(), 0, SEEK_END), "seeking in the kernel's log"); }

    // All since the last call.
    [[nodiscard]] std::string news() const {
        std::string text;
        std::array<char, 2 * kPage> line{};
        for (ssize_t size = 0; (size = read(file_.descriptor(), line.data(), line.size())) > 0;) {
            text.append(line.data(), size);
        }
        return text;
    }

private:
    verbs::File file_ = verbs::File::open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
};

class DriverProbe : public FailureTest {
protected:
    // The probe runs at the lowest priority on this thread's CPU, and so all but stops while this one spins.
    // False if it registered the device first all the same.
    bool bind_with_early_link() {
        const KernelLog log;
        stay_on_first_cpu();
        probe().set(Setting::kCable, 0);
        auto bound = std::async(std::launch::async, [&] {
            const sched_param none{};
            check_call(sched_setscheduler(0, SCHED_IDLE, &none), "sched_setscheduler");
            slot_.bind();
        });
        std::string text;
        while (!(text += log.news()).contains(kRegistrationBegins) &&
               bound.wait_for(std::chrono::microseconds(20)) == std::future_status::timeout) {
        }
        probe().set(Setting::kCable, 1);
        while (text.contains(kRegistrationBegins) && !(text += log.news()).contains("changed to PORT_INIT")) {
        }
        const bool early = !std::filesystem::exists("/sys/class/infiniband/hfi1_0");
        bound.get();
        return early;
    }
};

TEST_F(DriverProbe, SurvivesALinkThatComesUpEarly) {
    close_context();
    // The gap lasts under a millisecond, and one try may be a little late.
    int early_links = 0;
    EXPECT_TRUE(eventually([&] {
        slot_.unbind();
        early_links += std::async(std::launch::async, [&] { return bind_with_early_link(); }).get() ? 1 : 0;
        return early_links == 3;
    }));
    bring_up();
}

}  // namespace
}  // namespace hfi1
