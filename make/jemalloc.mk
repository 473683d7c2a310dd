# lull's private copy of jemalloc, which shows a host no allocator's name. The static library contains it.
#
# jemalloc needs more static thread-local storage than dlopen can give. So for the shared library it is an auxiliary
# filter, which the loader uses if it can, and is marked as closed to dlopen. support/arena.c then takes the host's malloc.
JEMALLOC_CALLS := dallocx mallctl mallocx sallocx

$(JEMALLOC_OBJECT): $(BUILD)/objects/packaging/jemalloc_wraps.o
	$(call show,link) $(CC) -r -nostdlib $(LDFLAGS) -Wl,--force-group-allocation,--wrap=secure_getenv,--wrap=pthread_atfork \
	    $(JEMALLOC_CALLS:%=-u %) $< -l:libjemalloc_pic.a -o $@ && \
	    $(OBJCOPY) -G lull_jemalloc_fork_handlers \
	    $(foreach name,$(JEMALLOC_CALLS),--redefine-sym $(name)=lull_jemalloc_$(name) -G lull_jemalloc_$(name)) $@

$(JEMALLOC_SHARED): $(JEMALLOC_OBJECT)
	$(call show,link) $(CC) -shared $(LINK_FLAGS) -Wl,-soname,$(@F) -Wl,-z,nodlopen $< -lm -o $@
