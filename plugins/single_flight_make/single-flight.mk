# Written by `single-flight make-include`. Commit it, include it, and wrap a target's name:
#
#     $(call single_flight,typecheck,--reuse): deps
#     	mypy src
#
# The make that you start gets a front rule, which has single-flight run an inner make; the real
# rule goes under a hidden name. The name stays as it is in the inner make, under -n, -q or -t,
# with SINGLE_FLIGHT_DISABLE=1, and where single-flight is not installed.

# Makefiles search MAKEFILE_LIST for help and for their own path, so this file leaves it.
# The second form is for a folder with spaces in its path.
single_flight_file := $(lastword $(MAKEFILE_LIST))
single_flight_space := $(subst -, ,-)
ifneq ($(wildcard $(single_flight_file)),)
MAKEFILE_LIST := $(filter-out $(single_flight_file),$(MAKEFILE_LIST))
else
MAKEFILE_LIST := $(subst |, ,$(firstword $(subst akefile|,akefile ,$(subst $(single_flight_space),|,$(strip $(MAKEFILE_LIST))))))
endif

# An inner make shows the makefile the goals that the user gave, and gets the variables that its
# target inherits.
ifeq ($(origin single_flight_goals),undefined)
single_flight_goals := $(value MAKECMDGOALS)
endif
ifneq ($(filter %@$(MAKELEVEL),$(value SINGLE_FLIGHT_MAKE)),)
MAKECMDGOALS := $(value SINGLE_FLIGHT_MAKE_GOALS)
$(eval $(value SINGLE_FLIGHT_MAKE_SETS_$(MAKELEVEL)))
endif

single_flight_comma := ,
single_flight_quote = '$(subst ','\'',$1)'
single_flight_letters := $(filter-out --% -I% -O% -j% -l%,$(filter -%,$(MFLAGS)))
single_flight_plain := $(strip $(filter-out 0,$(value SINGLE_FLIGHT_DISABLE)) $(foreach letter,n q t,$(findstring $(letter),$(single_flight_letters))))

# make cuts arguments at commas, so a glob such as *.{c,h} is put together again.
single_flight_flags = $(value 2)$(if $(value 3),$(single_flight_comma)$3)$(if $(value 4),$(single_flight_comma)$4)$(if $(value 5),$(single_flight_comma)$5)$(if $(value 6),$(error single_flight: too many commas; put the flags in a variable))

define single_flight_front
$1: .single-flight-force
	+@SINGLE_FLIGHT_MAKE=$$(call single_flight_quote,$$@)@$$$$MAKELEVEL \
	SINGLE_FLIGHT_MAKE_GOALS=$$(call single_flight_quote,$$(value MAKECMDGOALS)) \
	SINGLE_FLIGHT_MAKE_DONE=$$(call single_flight_quote,$$^ $$|) \
	exec single-flight make-target $$(call single_flight_quote,$$@) \
	$$(call single_flight_quote,$$(value single_flight_flags_$1)) \
	$$(call single_flight_quote,$$(MAKEFILE_LIST) $$(single_flight_file)) $$(call single_flight_quote,$$(MAKE)) \
	$$(call single_flight_quote,$$(or $$(single_flight_goals),$$(.DEFAULT_GOAL)))
endef

# This has the outer make run the real rule's prerequisites, once for all who need them, and not its
# recipe. make updates what an intermediate file needs, but skips the file itself if only an
# up-to-date target asks for it. Each gate is such a target: one more spelling of the root folder.
single_flight_gate :=
define single_flight_hoist
single_flight_gate := $(single_flight_gate)/.
$1: $(single_flight_gate)/.
$(single_flight_gate)/.: | .single-flight-real-$1 ;
.INTERMEDIATE: .single-flight-real-$1
endef

# Prerequisites stay in the flight of a sole goal with no inputs. Under -B no gate is up to date.
# make 3.81 can spin for ever on a gate under -j.
single_flight_shares = $(filter-out $1,$(or $(single_flight_goals),$(.DEFAULT_GOAL)))$(findstring --inputs,$2)
single_flight_needs = $(if $(findstring B,$(single_flight_letters))$(filter 3.%,$(MAKE_VERSION)),,$(if $(single_flight_shares),$(call single_flight_once,hoist,$1)))

single_flight_tool = $(or $(value single_flight_path),$(call single_flight_set,path,$(shell PATH=$(call single_flight_quote,$(PATH)); command -v single-flight))$(single_flight_path))
single_flight_warn = $$(if $$(filter $1,$$(or $$(single_flight_goals),$$(.DEFAULT_GOAL),$1)),$$(warning single-flight: not installed, so $1 runs unshared))
single_flight_missing = $(if $(single_flight_tool),,$(call single_flight_once,warn,$1)yes)
single_flight_inner = $(or $(single_flight_plain),$(filter $1@$(MAKELEVEL),$(value SINGLE_FLIGHT_MAKE)),$(single_flight_missing))
single_flight_set = $(eval single_flight_$1 := $$2)$(eval unexport single_flight_$1)
single_flight_once = $(if $(value single_flight_$1_$2),,$(call single_flight_set,$1_$2,yes)$(eval $(call single_flight_$1,$2)))
single_flight_check = $(if $(findstring %,$1),$(error single_flight: $1 is a pattern; wrap a target that depends on its files))
single_flight_outer = $(single_flight_check)$(if $2,$(call single_flight_set,flags_$1,$2))$(call single_flight_once,front,$1)$(single_flight_needs)
single_flight_one = $(if $(single_flight_inner),$1,$(single_flight_outer).single-flight-real-$1)
single_flight = $(foreach single_flight_name,$1,$(call single_flight_one,$(single_flight_name),$(single_flight_flags)))

# A bare `export` would expand these for every recipe.
unexport $(filter single_flight%,$(.VARIABLES))

# A prerequisite forces the front rule. .PHONY would also rebuild all that depends on a file target.
.single-flight-force: ;
