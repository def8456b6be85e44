# The locks of spec/locks/ are built into conform.
$(eval $(call embed_files,locks,$(wildcard spec/locks/*.lock)))
