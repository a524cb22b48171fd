# `ako new` embeds these.
$(BUILD)/obj/cli/new.o: $(wildcard templates/*)
