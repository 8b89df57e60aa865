# A tool that prints the events of metrics for the sysfs tree of another machine.

test-programs: $(BUILD)/tests/plan

$(BUILD)/tests/plan: $(BUILD)/tests/plan.o $(SUPPORT_OBJECTS) $(CORE_OBJECTS)
	@$(LINK) -o $@ $^ $(LIBRARIES)
