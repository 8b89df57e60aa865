# The workloads whose stacks are unwound keep no frame pointers, as most programs do not.

$(WORKLOAD_DIR)/frames $(WORKLOAD_DIR)/mover: WORKLOAD_FLAGS += -fomit-frame-pointer
