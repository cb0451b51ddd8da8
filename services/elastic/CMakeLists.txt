target_sources(troupe_services PRIVATE
    deal.c duty.c enrolment.c fence.c link_monitor.c membership.c notary.c partition.c petition.c
    posts.c simulated_notary.c steward.c)
