// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "stress/site.hpp"

namespace stress {

// Does one thing to a plot, under its worker's feet, that takes pages from the device and changes no byte.
void meddle(Site& site, Dice& dice);

}  // namespace stress
