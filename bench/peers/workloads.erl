%% The workloads on Erlang. erlang.c calls one function here, which prints one number.
%% A check is a match: when it fails, the emulator exits with an error.
-module(workloads).
-export([relay/5, fanin/4, rpc/4, spawn_tree/2, idle/2, timers/5, echo/0, stand_by/0]).

-define(PATIENCE_MS, 60000).

%%% pingpong, pairs and ring. A token is the number of hops that it has made.

relay(WarmUpMs, Ms, Actors, Circle, Tokens) ->
    Driver = self(),
    Relays = [spawn_link(fun() -> receive {next, Next} -> pass(Driver, Next, 0) end end)
              || _ <- lists:seq(1, Actors)],
    Table = list_to_tuple(Relays),
    At = fun(Index) -> element(Index + 1, Table) end,
    [At(I) ! {next, At(I - I rem Circle + (I + 1) rem Circle)} || I <- lists:seq(0, Actors - 1)],
    Start = start([At(I) || I <- lists:seq(0, Actors - 1, Actors div Tokens)], 0),
    {From, Discarded} = warm_up(WarmUpMs, Start, Relays),
    Seconds = stop_after(Ms, From, Relays),
    Hops = collect(token, Tokens),
    Hops = collect(handled, Actors),
    print((Hops - Discarded) / Seconds).

%% Returns when the timed part began, and how many hops came before it.
warm_up(0, Start, _) ->
    {Start, 0};
warm_up(Ms, _, Relays) ->
    timer:sleep(Ms),
    From = now_s(),
    [Relay ! sample || Relay <- Relays],
    {From, collect(handled, length(Relays))}.

pass(Driver, Next, Handled) ->
    receive
        Hops when is_integer(Hops) ->
            Next ! Hops + 1,
            pass(Driver, Next, Handled + 1);
        sample ->
            Driver ! {handled, Handled},
            pass(Driver, Next, Handled);
        stop ->
            Driver ! {handled, Handled},
            hand_in_tokens(Driver)
    end.

hand_in_tokens(Driver) ->
    receive Hops -> Driver ! {token, Hops} end,
    hand_in_tokens(Driver).

%%% fanin and remote. The receiver is on Far. Only the last item of a burst says who sent it.

fanin(Far, Ms, SenderCount, Burst) ->
    Driver = self(),
    Receiver = spawn_opt(Far, fun() -> add_up(Driver, 0) end,
                         [link, {message_queue_data, off_heap}]),
    Senders = [spawn_link(fun() -> send_bursts(Driver, Receiver, Burst, 0) end)
               || _ <- lists:seq(1, SenderCount)],
    Seconds = stop_after(Ms, start(Senders, ack), Senders),
    Bursts = collect(bursts, SenderCount),
    Receiver ! stop,
    Sum = Bursts * Burst * (Burst + 1) div 2,
    Sum = collect(sum, 1),
    print(Bursts * Burst / Seconds).

add_up(Driver, Sum) ->
    receive
        Value when is_integer(Value) -> add_up(Driver, Sum + Value);
        {Sender, Value} -> Sender ! ack, add_up(Driver, Sum + Value);
        stop -> Driver ! {sum, Sum}
    end.

send_bursts(Driver, Receiver, Burst, Bursts) ->
    receive
        ack ->
            send_items(Receiver, 1, Burst),
            send_bursts(Driver, Receiver, Burst, Bursts + 1);
        stop ->
            receive ack -> Driver ! {bursts, Bursts} end
    end.

send_items(Receiver, Last, Last) ->
    Receiver ! {self(), Last};
send_items(Receiver, Value, Last) ->
    Receiver ! Value,
    send_items(Receiver, Value + 1, Last).

%%% rpc and remoterpc. Half of the callers are on Far, with their servers here. Each reply is the
%%% next request. A bare reference is cheaper than gen_server's monitor.

rpc(Far, Ms, CallerCount, DeadlineMs) ->
    Driver = self(),
    Side = fun(Index) -> element(1 + Index rem 2, {node(), Far}) end,
    Servers = [spawn_link(Side(I), fun() -> serve(Driver, 0) end) || I <- lists:seq(1, CallerCount)],
    Callers = [spawn_link(Side(I + 1),
                          fun() -> receive go -> call(Driver, Server, DeadlineMs, 0) end end)
               || {I, Server} <- lists:enumerate(Servers)],
    Seconds = stop_after(Ms, start(Callers, go), Callers),
    Calls = collect(last_reply, CallerCount),
    [Server ! stop || Server <- Servers],
    Calls = collect(served, CallerCount),
    print(Calls / Seconds).

serve(Driver, Served) ->
    receive
        {Caller, Tag, Value} -> Caller ! {Tag, Value + 1}, serve(Driver, Served + 1);
        stop -> Driver ! {served, Served}
    end.

call(Driver, Server, DeadlineMs, Value) ->
    Tag = make_ref(),
    Server ! {self(), Tag, Value},
    receive
        {Tag, Reply} -> call(Driver, Server, DeadlineMs, Reply);
        stop -> receive {Tag, Reply} -> Driver ! {last_reply, Reply} end
    after DeadlineMs -> exit(timed_out)
    end.

%%% spawn

spawn_tree(Leaves, FanOut) ->
    Driver = self(),
    Start = now_s(),
    spawn(fun() -> branch(Driver, 0, Leaves, FanOut) end),
    Sum = ordinal_sum(Leaves),
    Sum = collect(sum, 1),
    print((Leaves * FanOut - 1) div (FanOut - 1) / (now_s() - Start)).

branch(Parent, Ordinal, 1, _) ->
    Parent ! {sum, Ordinal};
branch(Parent, First, Leaves, FanOut) ->
    Self = self(),
    Share = Leaves div FanOut,
    [spawn(fun() -> branch(Self, First + I * Share, Share, FanOut) end)
     || I <- lists:seq(0, FanOut - 1)],
    Parent ! {sum, add_parts(FanOut, 0)}.

add_parts(0, Sum) -> Sum;
add_parts(Pending, Sum) -> receive {sum, Part} -> add_parts(Pending - 1, Sum + Part) end.

%%% idle. The processes wait in a plain receive, ready to run: they do not hibernate.

idle(Population, Wave) ->
    Others = erlang:system_info(process_count),
    Before = resident_bytes(),
    Sum = ordinal_sum(Population),
    Sum = wake_sleepers(0, Population, min(Population, Wave), 0),
    Bytes = resident_bytes() - Before,
    Population = erlang:system_info(process_count) - Others,
    print(Bytes / Population).

wake_sleepers(Population, Population, _, Sum) ->
    Sum;
wake_sleepers(First, Population, Wave, Sum) ->
    [spawn(fun sleep/0) ! {self(), Ordinal} || Ordinal <- lists:seq(First, First + Wave - 1)],
    wake_sleepers(First + Wave, Population, Wave, Sum + collect(ordinal, Wave)).

sleep() ->
    receive {Driver, Ordinal} -> Driver ! {ordinal, Ordinal} end,
    sleep().

resident_bytes() ->
    {ok, Status} = file:read_file("/proc/self/status"),
    {match, [KiB]} = re:run(Status, "VmRSS:\\s*(\\d+)", [{capture, all_but_first, binary}]),
    binary_to_integer(KiB) * 1024.

%%% timers. The pending ones are a queue of two lists, and the heap is large enough from the start
%%% that collecting it takes little of the time.

timers(Ms, KeeperCount, Pending, Burst, Delays) ->
    Driver = self(),
    Keepers = [spawn_opt(fun() -> keep_timers(Driver, Pending, Burst, Delays) end,
                         [link, {scheduler, Scheduler}, {min_heap_size, 32 * Pending}])
               || Scheduler <- lists:seq(1, KeeperCount)],
    KeeperCount = collect(ready, KeeperCount),
    Seconds = stop_after(Ms, start(Keepers, go), Keepers),
    print(collect(replaced, KeeperCount) / Seconds).

keep_timers(Driver, Pending, Burst, Delays) ->
    Timers = [arm(Ordinal, Delays) || Ordinal <- lists:seq(0, Pending - 1)],
    Driver ! {ready, 1},
    receive go -> Driver ! {replaced, replace(Timers, [], Pending, 0, Burst, Delays) - Pending} end.

%% Cancels the oldest and arms another, until told to stop. Returns the next ordinal.
replace(Older, Newer, Ordinal, 0, Burst, Delays) ->
    receive stop -> Ordinal after 0 -> replace(Older, Newer, Ordinal, Burst, Burst, Delays) end;
replace([], Newer, Ordinal, Left, Burst, Delays) ->
    replace(lists:reverse(Newer), [], Ordinal, Left, Burst, Delays);
replace([Oldest | Older], Newer, Ordinal, Left, Burst, Delays) ->
    true = is_integer(erlang:cancel_timer(Oldest)),
    replace(Older, [arm(Ordinal, Delays) | Newer], Ordinal + 1, Left - 1, Burst, Delays).

arm(Ordinal, {Least, Stride, Spread}) ->
    erlang:send_after(Least + Ordinal * Stride rem Spread, self(), ring).

%%% tcp1 and tcp32: a plain echo with a process for each connection. It prints its port.

echo() ->
    {ok, Listener} = gen_tcp:listen(0, [binary, {ip, loopback}, {nodelay, true}, {backlog, 1024}]),
    {ok, Port} = inet:port(Listener),
    spawn(fun() -> accept(Listener) end),
    print(Port),
    timer:sleep(infinity).

accept(Listener) ->
    {ok, Socket} = gen_tcp:accept(Listener),
    spawn(fun() -> accept(Listener) end),
    mirror(Socket).

mirror(Socket) ->
    receive
        {tcp, Socket, Bytes} -> gen_tcp:send(Socket, Bytes), mirror(Socket);
        _Closed -> ok
    end.

%%% The far node of a remote workload. It prints a number once it can be reached.

stand_by() ->
    print(0),
    timer:sleep(infinity).

%%% The driver.

%% High priority lets the driver start and stop the actors promptly.
start(Starters, Message) ->
    process_flag(priority, high),
    process_flag(message_queue_data, off_heap),
    Start = now_s(),
    [Starter ! Message || Starter <- Starters],
    Start.

%% Returns the seconds for which the actors ran.
stop_after(Ms, Start, Actors) ->
    timer:sleep(Ms),
    Seconds = now_s() - Start,
    [Actor ! stop || Actor <- Actors],
    Seconds.

collect(Tag, Count) -> collect(Tag, Count, 0).

collect(_, 0, Sum) -> Sum;
collect(Tag, Count, Sum) ->
    receive {Tag, Number} -> collect(Tag, Count - 1, Sum + Number)
    after ?PATIENCE_MS -> exit({never_reported, Tag})
    end.

ordinal_sum(Count) -> Count * (Count - 1) div 2.

now_s() -> erlang:monotonic_time(nanosecond) / 1.0e9.

print(Number) -> io:format("~w~n", [Number]).
