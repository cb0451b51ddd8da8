/* The admin scene, through which modules ask things of their node. */
#pragma once

#include <troupe/entity.h>

#define ADMIN_SCENE_NAME "troupe.admin"

TRP_SCENE(trp_admin, {});
