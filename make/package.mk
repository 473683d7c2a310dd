# make install, make uninstall   take PREFIX, LIBDIR, DESTDIR and RPATH
# make dist                      the last commit, as $(BUILD)/lull-VERSION.tar.gz
# make deb                       Debian packages of this tree, in $(BUILD)/deb
# make symbols                   adds the library's new names to $(SYMBOLS)
.PHONY: install uninstall dist deb symbols

INSTALLER = PREFIX="$(PREFIX)" LIBDIR="$(LIBDIR)" DESTDIR="$(DESTDIR)" RPATH=$(RPATH) BUILD="$(BUILD)" \
    VERSION=$(VERSION) SONAME=$(SONAME) PROGRAMS="$(notdir $(INSTALLED_PROGRAMS))" DEPENDENCIES="$(DEPENDENCIES)" \
    WRAP_FLAGS="$(WRAP_FLAGS)" JEMALLOC=$(JEMALLOC) PROCESSOR=$(PROCESSOR) packaging/install

install: $(SHARED) $(STATIC) $(NO_UDEV) $(INSTALLED_PROGRAMS)
install uninstall:
	@$(INSTALLER) $@

dist:
	@test -e .git || { echo "make dist packs the last commit, and this tree is not a git clone." >&2; exit 1; }
	@test -z "$$(git status --porcelain)" || echo "The tarball leaves out changes that are not committed." >&2
	@mkdir -p $(BUILD)
	git archive --prefix=lull-$(VERSION)/ --output=$(BUILD)/lull-$(VERSION).tar.gz HEAD

# dpkg-buildpackage writes into the tree and beside it, so it gets a copy, and none of this make's settings.
DEB_TREE := $(BUILD)/deb/lull-$(VERSION)
deb:
	@ci/install-packages build deb
	@rm -rf $(BUILD)/deb && mkdir -p $(DEB_TREE)
	@cp -a LICENSE Makefile make packaging packaging/debian include bdw docs examples stress tools \
	    $(filter-out %/*,$(LIBRARY_FOLDERS)) $(DEB_TREE)
	cd $(DEB_TREE) && env -u MAKEFLAGS -u BUILD -u PREFIX -u LIBDIR -u DESTDIR -u SANITIZE \
	    dpkg-buildpackage --build=binary --no-sign --jobs=$(JOBS)
	@rm -rf $(DEB_TREE) && ls $(BUILD)/deb/*.deb

symbols: $(SHARED)
	@packaging/symbols add $(SHARED) $(SYMBOLS)
