# `make docs` also rewrites the commands' man pages. packaging/install makes the reference from the headers.
.PHONY: command-pages

docs: command-pages
command-pages: all
	@for program in $(INSTALLED_PROGRAMS); do \
	    packaging/command-page $$program > $(BUILD)/page && cp $(BUILD)/page docs/man/$${program##*/}.1 || exit; done
