# SPDX-License-Identifier: GPL-2.0
"""`make test-install`. `root` makes a Debian host, and `host` boots copies of it to run ci/install/*.sh."""
