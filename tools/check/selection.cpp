// SPDX-License-Identifier: GPL-2.0
#include "tools/check/selection.hpp"

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "verbs/support/host.hpp"

namespace check {
namespace {

bool matches(const std::string& name, const Patterns& patterns) {
    return std::ranges::any_of(
        patterns, [&](const std::string& pattern) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; });
}

std::vector<std::string> linked_tests() {
    std::vector<std::string> names;
    const testing::UnitTest& all = *testing::UnitTest::GetInstance();
    for (int index = 0; index < all.total_test_suite_count(); ++index) {
        const testing::TestSuite& suite = *all.GetTestSuite(index);
        for (int test = 0; test < suite.total_test_count(); ++test) {
            names.push_back(std::string(suite.name()) + "." + suite.GetTestInfo(test)->name());
        }
    }
    return names;
}

// Or a test that was renamed would slip out of its list unseen.
void require_tests(const std::vector<std::string>& names, const Patterns& patterns) {
    for (const std::string& pattern : patterns) {
        if (std::ranges::none_of(names, [&](const std::string& name) { return matches(name, {pattern}); })) {
            throw std::logic_error("no test is named " + pattern);
        }
    }
}

// Returns GoogleTest's filter.
std::string plan(const Selection& selection, const Patterns& wanted) {
    const std::vector<std::string> names = linked_tests();
    require_tests(names, selection.safe);
    require_tests(names, selection.except);
    for (const Need& need : selection.needs) {
        require_tests(names, need.tests);
    }

    std::string filter;
    for (const std::string& name : names) {
        if (!matches(name, selection.safe) || matches(name, selection.except) ||
            !(wanted.empty() || matches(name, wanted))) {
            continue;
        }
        const auto unmet = std::ranges::find_if(
            selection.needs, [&](const Need& need) { return !need.is_met && matches(name, need.tests); });
        if (unmet == selection.needs.end()) {
            std::cout << "planned " << name << '\n';
            filter += name + ":";
        } else {
            std::cout << "left-out " << name << ' ' << unmet->otherwise << '\n';
        }
    }
    std::cout.flush();
    return filter.empty() ? "-*" : filter;
}

}  // namespace

int run(int argc, char** argv, Selection (*select)()) {
    try {
        verbs::confine_to_a_host();
        testing::InitGoogleTest();
        GTEST_FLAG_SET(filter, plan(select(), {argv + 1, argv + argc}));
        return RUN_ALL_TESTS();
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}

}  // namespace check
