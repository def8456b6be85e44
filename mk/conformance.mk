# A family of cases, and an operation of the adapter protocol, is one file each.
$(eval $(call table,families,CF_ITEM(%s),$(call stems,conformance/cases/*.c)))
$(eval $(call table,operations,CF_ITEM(%s),$(call stems,conformance/operations/*.c)))
