target_sources(troupe_services PRIVATE
    binding.c calls.c gate.c inbound.c outbound.c pace.c resume.c session.c)
