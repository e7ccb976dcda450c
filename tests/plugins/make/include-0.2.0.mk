# Written by `single-flight make-include`. Commit it, include it, and wrap a target's name:
#
#     $(call single_flight,typecheck,--reuse): deps
#     	mypy src
#
# The make that you start gets a front rule, which has single-flight run an inner make; the real
# rule goes under a hidden name. In the inner make, and under -n, -q or -t, the name stays as it is.

single_flight_comma := ,
single_flight_quote = '$(subst ','\'',$1)'
single_flight_letters := $(filter-out --% -I% -O% -j% -l%,$(filter -%,$(MFLAGS)))
single_flight_plain := $(strip $(foreach letter,n q t,$(findstring $(letter),$(single_flight_letters))))

# make cuts arguments at commas, so a glob such as *.{c,h} is put together again.
single_flight_flags = $2$(if $3,$(single_flight_comma)$3)$(if $4,$(single_flight_comma)$4)$(if $5,$(single_flight_comma)$5)$(if $6,$(error single_flight: too many commas; put the flags in a variable))

define single_flight_front
$1: .single-flight-force
	+@SINGLE_FLIGHT_MAKE=$$(call single_flight_quote,$$@)@$$$$MAKELEVEL; export SINGLE_FLIGHT_MAKE; \
	if command -v single-flight >/dev/null 2>&1; then \
	exec single-flight make-target $$(call single_flight_quote,$$@) \
	$$(call single_flight_quote,$$(single_flight_flags_$1)) \
	$$(call single_flight_quote,$$(MAKEFILE_LIST)) $$(call single_flight_quote,$$(MAKE)) \
	$$(call single_flight_quote,$$(or $$(MAKECMDGOALS),$$(.DEFAULT_GOAL))); fi; \
	echo 'single-flight: not installed, so '$$(call single_flight_quote,$$@)' runs unshared' >&2; \
	exec $$(MAKE) --no-print-directory -f $$(call single_flight_quote,$$(firstword $$(MAKEFILE_LIST))) \
	$$(call single_flight_quote,$$@)
endef

single_flight_inner = $(single_flight_plain)$(filter $1@$(MAKELEVEL),$(SINGLE_FLIGHT_MAKE))
single_flight_note = $(if $2,$(eval single_flight_flags_$1 := $$2))
single_flight_once = $(if $(single_flight_has_$1),,$(eval single_flight_has_$1 := yes)$(eval $(single_flight_front)))
single_flight_check = $(if $(findstring %,$1),$(error single_flight: $1 is a pattern; wrap a target that depends on its files))
single_flight_one = $(single_flight_check)$(if $(single_flight_inner),$1,$(single_flight_note)$(single_flight_once).single-flight-real-$1)
single_flight = $(foreach single_flight_name,$1,$(call single_flight_one,$(single_flight_name),$(single_flight_flags)))

# A prerequisite forces the front rule. .PHONY would also rebuild all that depends on a file target.
.single-flight-force: ;
