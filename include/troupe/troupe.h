/* Everything that a module uses. A module's generated header includes it.
 *
 * Unless a declaration says otherwise, it may be called only on a worker, from the code of a
 * scene (a handler, routine or system), and only with entities of that scene. */
#pragma once

#include <troupe/actor.h>
#include <troupe/entity.h>
#include <troupe/event.h>
#include <troupe/gate.h>
#include <troupe/group.h>
#include <troupe/job.h>
#include <troupe/location.h>
#include <troupe/log.h>
#include <troupe/mailbox.h>
#include <troupe/move.h>
#include <troupe/reload.h>
#include <troupe/routine.h>
#include <troupe/saved.h>
#include <troupe/scene.h>
#include <troupe/settings.h>
#include <troupe/store.h>
#include <troupe/system.h>
#include <troupe/wait.h>
#include <troupe/watch.h>
