# SPDX-License-Identifier: GPL-2.0
# Debian's RDMA programs and MPI on on-demand memory: docs/clients.md.

.PHONY: test-clients
test-clients: hosted-compilers
	@ci/install-packages base clients
	@ci/test --suites ci/clients --logs build/logs/clients --jobs 1

# Not one of `programs`, so that nothing else needs Open MPI. Its C++ bindings are left out.
MPI_CXXFLAGS = -DOMPI_SKIP_MPICXX $(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags ompi-c))

build/clients/mpi_job.o: ci/clients/mpi_job.cpp | hosted-compilers
	@mkdir -p $(@D)
	$(CXX) $(VERBS_CXXFLAGS) $(MPI_CXXFLAGS) -O2 -c $< -o $@

build/bin/mpi-job: build/clients/mpi_job.o $(VERBS_LIBRARY)
	@mkdir -p $(@D)
	$(CXX) $^ $$(pkg-config --libs ompi-c) -o $@

-include build/clients/mpi_job.d
