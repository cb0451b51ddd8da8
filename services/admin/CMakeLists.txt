target_sources(troupe_services PRIVATE
    ask.c commands.c control.c describe.c http.c inspect.c metrics.c overview.c reloader.c scene.c
    status.c survey.c trace.c)
