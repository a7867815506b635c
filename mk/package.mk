# SPDX-License-Identifier: GPL-2.0
# The Debian packages, and installing them. docs/installing.md is the manual.

.PHONY: deb node-deb install uninstall install-host install-dkms test-install

VERSION := $(file <VERSION)
DEB_DIR := build/deb
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)

# From a copy, since dpkg-buildpackage cleans its folder and writes to the one above.
deb: hosted-compilers
	@ci/install-packages deb
	rm -rf $(DEB_DIR)/source $(DEB_DIR)/rdma-pager_* $(DEB_DIR)/rdma-pager-dkms_*
	mkdir -p $(DEB_DIR)/source
	cp -r $(filter-out build,$(wildcard *)) $(DEB_DIR)/source
	cd $(DEB_DIR)/source && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --build=binary --no-sign

node-deb:
	$(if $(filter file,$(origin KDIR) $(origin KSRC)),$(error name the kernel: make node-deb KDIR=HEADERS KSRC=SOURCE))
	+@packaging/node/build '$(KDIR)' '$(KSRC)' $(DEB_DIR)

# Through the packages, so that there is one way onto a host, and dpkg knows how to take it off.
install: deb
	$(AS_ROOT) apt-get install --yes --reinstall --allow-downgrades \
		./$(DEB_DIR)/rdma-pager_$(VERSION)_*.deb ./$(DEB_DIR)/rdma-pager-dkms_$(VERSION)_all.deb

uninstall:
	$(AS_ROOT) apt-get purge --yes '?name(^rdma-pager(-|$$))'

test-install: hosted-compilers
	@ci/install-packages base deb install
	@ci/test-install $(ARGS)

# For debian/rules, beside install-tool.
install-host:
	install -D -t '$(DESTDIR)/usr/libexec/rdma-pager' $(filter-out %.sh,$(wildcard packaging/host/*))
	install -m 644 -t '$(DESTDIR)/usr/libexec/rdma-pager' packaging/host/*.sh
	install -D -m 644 packaging/modprobe.conf '$(DESTDIR)/lib/modprobe.d/zz-rdma-pager.conf'
	install -D packaging/initramfs-hook '$(DESTDIR)/usr/share/initramfs-tools/hooks/zz-rdma-pager'

DKMS_SOURCE = $(DESTDIR)/usr/src/rdma-pager-$(VERSION)

install-dkms:
	mkdir -p '$(DKMS_SOURCE)' '$(DESTDIR)/var/lib/rdma-pager'
	cp -r --parents -t '$(DKMS_SOURCE)' VERSION Kbuild examples include kmod shim mk/modules.mk \
		packaging/build packaging/host/words.sh packaging/dkms/build packaging/dkms/find-source
	sed 's/@VERSION@/$(VERSION)/' packaging/dkms/dkms.conf > '$(DKMS_SOURCE)/dkms.conf'
	install -D packaging/dkms/kernel-added '$(DESTDIR)/etc/kernel/postinst.d/dkms-rdma-pager'
	install -D packaging/dkms/kernel-added '$(DESTDIR)/etc/kernel/header_postinst.d/dkms-rdma-pager'
	install -D packaging/dkms/kernel-removed '$(DESTDIR)/etc/kernel/postrm.d/dkms-rdma-pager'
