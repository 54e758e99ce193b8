# A thin front for CMake. Each kind of build has its own folder under build/.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
comma := ,

# $(call build,FOLDER,CMAKE OPTIONS)
build = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2) >/dev/null && cmake --build $(1) -j $(JOBS)
# Many tests assert shares of real samples, which a busy machine can upset; a failure is shown and tried again.
run_tests = ctest --test-dir $(1) --output-on-failure --repeat until-pass:3 -j $(JOBS)
list_skips = { grep -hE "skipped( '|:)" $(1)/Testing/Temporary/LastTest.log || true; }

.PHONY: all demo test lint bench install deb clean

all:
	@scripts/install-packages --no-sudo build
	@$(call build,build)

demo:
	@scripts/install-packages build
	@$(call build,build)
	$(CC) -O2 -g -o build/orders examples/demo/orders.c
	build/precip run -o build/demo.data -- build/orders

test:
	@scripts/install-packages build test
	@$(call build,build,-DPRECIP_TESTS=ON)
	$(call run_tests,build)
	@$(call list_skips,build)
	@$(call build,build/sanitize,-DPRECIP_TESTS=ON -DPRECIP_STATIC=OFF -DPRECIP_SANITIZE=address$(comma)undefined)
	$(call run_tests,build/sanitize)

lint:
	@scripts/install-packages build lint
	@$(call build,build,-DPRECIP_TESTS=ON)
	scripts/check-layers
	scripts/lint
	@$(call build,build/gcc,-DCMAKE_C_COMPILER=gcc -DPRECIP_WERROR=ON)
	@$(call build,build/clang,-DCMAKE_C_COMPILER=clang -DPRECIP_WERROR=ON -DCMAKE_BUILD_TYPE=Debug)

# SUITES names some of bench/suites; by default all run.
bench:
	@scripts/install-packages build test
	@$(call build,build,-DPRECIP_TESTS=ON)
	python3 -B bench/run.py $(SUITES)

install: all
	cmake --install build --prefix "$(PREFIX)"

deb: all
	cd build && cpack

clean:
	rm -rf build
