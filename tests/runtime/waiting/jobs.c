/* Work on pools. */
#include <pthread.h>
#include <string.h>

#include "waiting.h"

TestSuite(jobs, .timeout = 120);

TRP_POOL(narrow, .threads = 1, .queue = 2);
TRP_POOL(wide, .threads = 3);

TRP_VALUE(Shout, {
    char *text;
    char thread[16];
    bool blocks;
    trp_status status;
});
TRP_VALUE(Nothing, {});
TRP_VALUE(Meeting, {});

static atomic_uint jobs_run, jobs_released;

static trp_status shout(Shout *job)
{
    jobs_run++;
    AWAIT(released || !job->blocks);
    pthread_getname_np(pthread_self(), job->thread, sizeof job->thread);
    job->text[0] = 'H';
    return job->status;
}

static void free_text(Shout *job)
{
    jobs_released += job->text != nullptr;
    free(job->text);
}
TRP_JOB(Shout, narrow, shout, free_text);

static trp_status do_nothing(Nothing *job)
{
    return TRP_OK;
}
TRP_JOB(Nothing, narrow, do_nothing, nullptr);

static trp_status meet(Meeting *job)
{
    holding++;
    AWAIT(holding == 3);
    return TRP_OK;
}
TRP_JOB(Meeting, wide, meet, nullptr);

STAGE_TEST(jobs, a_job_runs_on_its_pool_and_comes_back_with_its_status)
{
    Shout job = {.text = strdup("hey"), .status = TRP_DENIED};
    CHECK_EQ(trp_run_job(Shout, &job), TRP_DENIED);
    CHECK(strcmp(job.text, "Hey") == 0 && strcmp(job.thread, "narrow") == 0);
    CHECK_EQ(jobs_released, 0);
    free_text(&job);
}

static trp_status shout_until_released(void *self)
{
    Shout job = {.text = strdup("hey"), .blocks = true};
    trp_status status = trp_run_job(Shout, &job, .timeout_ms = FOR_GOOD_MS);
    CHECK((job.text == nullptr) == (status == TRP_CANCELLED));
    free_text(&job);
    return status;
}

static trp_status attend(void *self)
{
    return trp_run_job(Meeting, &(Meeting){});
}

STAGE_TEST_ON(1, jobs, a_full_pool_refuses_all_its_kinds_and_holds_up_no_other)
{
    Extra *last = nullptr;
    for (int i = 0; i < 3; i++)
        last = play(stage, shout_until_released);
    CHECK_EQ(shout_until_released(stage), TRP_OVERLOADED);
    CHECK_EQ(trp_run_job(Nothing, &(Nothing){}), TRP_OVERLOADED);
    play(stage, attend);
    play(stage, attend);
    CHECK_OK(attend(stage));
    released = true;
    CHECK_OK(outcome(last));
    CHECK(jobs_run == 3 && jobs_released == 4);
}

static trp_status run_many(void *self)
{
    for (int i = 0; i < 300; i++)
        TRP_TRY(trp_run_job(Nothing, &(Nothing){}));
    return TRP_OK;
}

STAGE_TEST(jobs, a_job_that_has_come_back_has_left_room_for_the_next)
{
    const Test__Cue run = cue_for(run_many);
    trp_request requests[3];
    for (int i = 0; i < 3; i++)
        requests[i] = TRP_REQUEST(hire(i), &run, nullptr);
    CHECK_OK(trp_call_all(requests, 3));
}

STAGE_TEST(jobs, a_running_job_outlives_its_caller_and_a_queued_one_is_only_released)
{
    Extra *running = play(stage, shout_until_released), *queued = play(stage, shout_until_released);
    AWAIT_IN_SCENE(jobs_run);
    trp_dispose(running);
    trp_cancel(queued->coroutine);
    CHECK_EQ(outcome(queued), TRP_CANCELLED);
    CHECK_EQ(jobs_released, 0);
    released = true;
    AWAIT_IN_SCENE(jobs_released == 2);
    CHECK_EQ(jobs_run, 1);
}

STAGE_TEST(jobs, a_deadline_leaves_the_caller_owning_nothing)
{
    Shout job = {.text = strdup("hey"), .blocks = true};
    CHECK_EQ(trp_run_job(Shout, &job, .timeout_ms = 2), TRP_TIMED_OUT);
    CHECK(!job.text && !job.blocks);
    released = true;
    AWAIT_IN_SCENE(jobs_released == 1);
}

static trp_status release_when_cancelled(void *self)
{
    CHECK_EQ(shout_until_released(self), TRP_CANCELLED);
    released = true;
    return TRP_OK;
}

static void leave_jobs_open(Stage *stage)
{
    play(stage, release_when_cancelled);
    play(stage, release_when_cancelled);
}

Test(jobs, stopping_the_node_releases_every_job)
{
    stages_open(2, (trp_node_options){});
    stage_run(leave_jobs_open);
    node_stop();
    cr_assert_eq(jobs_released, 2);
}
