#   install, uninstall  under PREFIX, which is staged under DESTDIR if that is given
#   deb                 a Debian package in build/
PREFIX ?= /usr/local
export PREFIX DESTDIR

PACKAGED = $(TOOLS) $(if $(filter 1,$(CUDA)),$(BIN)/libnmt-cuda.so)

.PHONY: install uninstall deb

# Someone who may not install packages can still have the libraries, so the compiler has the last word.
install:
	@tools/dev/setup.sh build install || true
	@$(MAKE) all
	@tools/dev/package/install.sh $(PACKAGED)

uninstall:
	@tools/dev/package/install.sh --remove

deb:
	@tools/dev/setup.sh build install deb
	@$(MAKE) all
	@tools/dev/package/deb.sh $(BUILD) $(VERSION) $(PACKAGED)
