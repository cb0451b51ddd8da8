troupe_layer(runtime
    SOURCES arena.c backlog.c call.c claim.c directory.c dispatch.c entity.c find.c handles.c host.c ids.c
            loader.c mail.c registry.c route.c routine.c runtime.c scene.c slots.c task.c tick.c
            saved.c
    USES scheduler proto
    LIBRARIES ${CMAKE_DL_LIBS})
