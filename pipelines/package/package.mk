#   install, uninstall  under PREFIX, which is staged under DESTDIR if that is given
#   deb                 a Debian package in build/
PREFIX ?= /usr/local
export PREFIX DESTDIR

PACKAGED = $(TOOLS) $(if $(filter 1,$(CUDA)),$(BIN)/libnmt-cuda.so)

.PHONY: install uninstall deb

# Someone who may not install packages can still have the libraries, so the compiler has the last word.
install:
	@pipelines/setup.sh build install || true
	@$(MAKE) all
	@pipelines/package/install.sh $(PACKAGED)

uninstall:
	@pipelines/package/install.sh --remove

deb:
	@pipelines/setup.sh build install deb
	@$(MAKE) all
	@pipelines/package/deb.sh $(BUILD) $(VERSION) $(PACKAGED)
