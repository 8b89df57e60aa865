# The workload whose stacks are unwound keeps no frame pointers, as most programs do not.

$(WORKLOAD_DIR)/frames: WORKLOAD_FLAGS += -fomit-frame-pointer
